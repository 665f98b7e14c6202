// What the recorder's files offer each other, but for reading the rings, which reader.h has.
#ifndef CUPROBE_TRACE_RECORD_LINUX_PARTS_H
#define CUPROBE_TRACE_RECORD_LINUX_PARTS_H

#include "trace/protocol/records.h"
#include "trace/record/recorder.h"

#include <sys/types.h>

#define RECORDS_FILE_NAME "cuprobe-records"

// ---- library.c
// A path from which programs can preload the tracer, for the caller to free.
char *install_tracer(Error *error);
// A memfd that no child inherits; -1 with errno set on failure.
int create_memory_file(const char *name);

// ---- program.c
// `variables` are NAME=VALUE. On failure `ending` has the status that a shell would give.
pid_t start_program(char *const *program, const Strings *variables, Ending *ending, Error *error);
// Passes on the signals that cuprobe gets meanwhile. True once the program has ended.
bool wait_for_program(pid_t program, uint64_t timeout_ns, Ending *ending);

// ---- signals.c
// From before the program is started until it has ended, no signal acts on cuprobe itself.
void hold_signals(void);
void release_signals(void);
// For the program, between fork and exec.
void restore_signal_mask(void);
// Returns once the witness is ready.
void start_witness(char *const *program);
bool is_witness(pid_t pid);
// Waits for one signal.
void pass_on_signals(pid_t program, uint64_t timeout_ns);

// ---- descendants.c: the program's processes, also those that the tracer is not in

typedef struct Descendants Descendants;

Descendants *descendants_start(const Control *control, pid_t program);
void descendants_scan(Descendants *descendants);
// Adds a problem for each that may have used CUDA unseen, and frees them.
void descendants_finish(Descendants *descendants, Trace *trace);

// ---- remarks.c: what a recording lacks, in words

typedef struct {
    bool is_made[REMARK_COUNT];
    uint32_t cupti_status;
} Remarks;

void add_remarks(Trace *trace, const Control *control, const Remarks *remarks);

// ---- proc.c

// A file of /proc or /sys, cut to `capacity`. False with errno set if it cannot be read.
bool read_small_file(const char *path, char *text, size_t capacity);
// A field of a line of /proc/PID/stat from the third on; "" if there is none.
const char *stat_field(const char *line, int number);
// 0 if it is unknown.
pid_t parent_of(pid_t pid);
bool descends_from(pid_t pid, pid_t ancestor);
// The number after the first `name` in the text; 0 if there is none.
uint64_t number_after(const char *text, const char *name);

// ---- control.c

// `memory_file` holds it and the rings. NULL with an error.
Control *create_control(const RecordSettings *settings, int *memory_file, Error *error);
// What leads a program's processes to the tracer and to the control block.
bool list_variables(const Control *control, int memory_file, Strings *variables, Error *error);

static inline uint64_t present_ticks(const Control *control)
{
    return read_ticks(control->counts_cycles);
}

static inline uint64_t ticks_after(const Control *control, uint64_t ticks, uint64_t ns)
{
    return ticks + (uint64_t)((double)ns * control->ticks_per_ns);
}

// ---- requests.c: the socket on which a cuprobe on standby is asked

typedef struct {
    char version[32];
    pid_t pid;
    uint64_t from_ns, for_ns;
    GpuTimes gpu_times;
    bool times_all;
} Request;

// -1 with an error.
int listen_for_requests(int memory_file, Error *error);
// Never waits long. Gives the client's socket, or -1 if no one of this user has asked.
int accept_request(int listener, Request *request);
bool client_has_gone(int client);
// Both close the socket.
void refuse_request(int client, const char *reason);
void answer_request(int client, const Trace *trace);

// ---- native_stacks.c: the frames of compiled code

// A stack is a line "OFFSET PATH" for each return address, from the inside out.
typedef struct Symbols Symbols;
Symbols *symbols_start(void);
// `name` is mangled.
void symbols_add_kernel(Symbols *symbols, const char *name);
void symbols_add_stack(Symbols *symbols, const char *stack);
void symbols_look_up(Symbols *symbols);
typedef enum { STACK_OF_CALL, STACK_IN_STATIC_RUNTIME, STACK_OF_SAMPLE } NativeStackKind;
uint32_t trace_native_stack(Trace *trace, Symbols *symbols, const char *stack,
                            NativeStackKind kind);
void symbols_free(Symbols *symbols);

// ---- symbols.c

typedef struct {
    char *file, *function; // the function is mangled, and NULL if it is unknown
    int line;
} SourceLine;

typedef struct {
    uint64_t offset;        // of a return address in its file
    char *symbol;           // mangled; NULL if unknown
    uint64_t within;        // the symbol
    LIST(SourceLine) lines; // from the innermost inlined function outwards
} Address;
typedef LIST(Address) Addresses;

// Fills in addresses of one file, which must be in rising order.
void look_up_addresses(const char *path, Addresses *addresses, bool with_lines);

#endif
