// Holds both implementations of os.h to one contract. The children are this executable in a role.
#include "base/text.h"
#include "base/units.h"
#include "os/os.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#ifdef __linux__
#include "os/linux/sysfs.h"

#include <sys/stat.h>
#include <unistd.h>
#endif

// Generous, because only a failure waits for it.
enum { PATIENCE_MS = 30000 };

static const char *folder;

static Phrase in_folder(const char *name)
{
    return phrase("%s/%s", folder, name);
}

static void write_text(const char *path, const char *text)
{
    Error error = {""};
    os_write_file(path, text, strlen(text), &error);
    assert_string_equal(error.message, "");
}

static Phrase read_text(const char *path)
{
    Phrase content = {""};
    FILE *file = os_open_input(path);
    assert_non_null(file);
    content.text[fread(content.text, 1, sizeof content.text - 1, file)] = '\0';
    fclose(file);
    return content;
}

static bool soon(bool (*holds)(const char *), const char *subject)
{
    for (int waited_ms = 0; waited_ms < PATIENCE_MS && !holds(subject); waited_ms += 10)
        os_idle_ns(10 * MILLISECOND);
    return holds(subject);
}

// ---- Children

static OsChild *start(const char *role, const char *argument)
{
    char *self = os_executable_path();
    Error error;
    OsChild *child = os_child_start((const char *[]){self, role, argument, NULL}, &error);
    free(self);
    if (!child)
        fail_msg("%s", error.message);
    return child;
}

static Phrase read_line(OsChild *child)
{
    Phrase line = {""};
    for (size_t length = 0; length < sizeof line.text - 1; length++) {
        char byte = '\n';
        if (os_child_read(child, &byte, 1, PATIENCE_MS) != 1 || byte == '\n')
            break;
        line.text[length] = byte;
    }
    return line;
}

static Phrase reap(OsChild *child)
{
    Phrase ending = {"?"};
    assert_true(os_child_reap(child, PATIENCE_MS, ending.text, sizeof ending.text));
    return ending;
}

static Phrase answer_of(const char *role, const char *argument)
{
    OsChild *child = start(role, argument);
    Phrase answer = read_line(child);
    assert_string_equal(reap(child).text, "");
    return answer;
}

static void tell(FILE *pipe, const char *line)
{
    fprintf(pipe, "%s\n", line);
    fflush(pipe);
}

static void play_variable(FILE *pipe, const char *name)
{
    const char *value = getenv(name);
    tell(pipe, value ? value : "unset");
}

static void play_clock(FILE *pipe, const char *unused)
{
    (void)unused;
    tell(pipe, phrase("%llu", (unsigned long long)os_now_ns()).text);
}

static void play_reader(FILE *pipe, const char *path)
{
    tell(pipe, getc(os_open_input(path)) == EOF ? "empty" : "not empty");
}

static void play_noisy_library(FILE *pipe, const char *line)
{
    puts("(what a library prints)");
    fflush(stdout);
    tell(pipe, line);
}

static void play_flood(FILE *pipe, const char *count)
{
    for (long i = strtol(count, NULL, 10); i > 0; i--)
        putc((int)(i % 251), pipe);
}

static void play_exit(FILE *pipe, const char *how)
{
    (void)pipe;
    if (same_text(how, "abort"))
        abort();
    _Exit((int)strtol(how, NULL, 10));
}

static void play_hang(FILE *pipe, const char *line)
{
    tell(pipe, line);
    os_idle_ns(2 * MILLISECOND * PATIENCE_MS);
    _Exit(1);
}

static void play_locker(FILE *pipe, const char *name)
{
    bool busy = false;
    play_hang(pipe, os_lock_try(name, &busy) ? "locked" : "refused");
}

// This role and the next end as a killed process does, without cleaning up.
static void play_parent_of_locker(FILE *pipe, const char *name)
{
    tell(pipe, read_line(start("locker", name)).text);
    _Exit(0);
}

static void play_scratch_owner(FILE *pipe, const char *name)
{
    Error error;
    const char *path = os_scratch_path(os_scratch_create(&error));
    write_text(phrase("%s/%s", path, name).text, "x");
    tell(pipe, path);
    _Exit(0);
}

static int play(const char *role, const char *argument)
{
    static const struct {
        const char *name;
        void (*play)(FILE *pipe, const char *argument);
    } roles[] = {
        {"echo", tell},
        {"variable", play_variable},
        {"clock", play_clock},
        {"reader", play_reader},
        {"noisy library", play_noisy_library},
        {"flood", play_flood},
        {"exit", play_exit},
        {"hang", play_hang},
        {"locker", play_locker},
        {"parent of locker", play_parent_of_locker},
        {"scratch owner", play_scratch_owner},
    };
    FILE *pipe = os_take_parent_pipe();
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (same_text(roles[i].name, role))
            roles[i].play(pipe, argument);
    return fclose(pipe);
}

// ---- Clocks

static void clock_has_one_origin_in_all_processes(void **state)
{
    (void)state;
    uint64_t before_ns = os_now_ns();
    uint64_t theirs_ns = strtoull(answer_of("clock", "").text, NULL, 10);
    assert_in_range(theirs_ns, before_ns, os_now_ns());
}

static void idling_takes_its_time_but_no_cpu(void **state)
{
    (void)state;
    uint64_t cpu_ns = os_cpu_ns();
    uint64_t start_ns = os_deadline_clock_ns();
    os_idle_ns(200 * MILLISECOND);
    assert_true(os_deadline_clock_ns() - start_ns >= 180 * MILLISECOND);
    assert_true(os_cpu_ns() - cpu_ns < 100 * MILLISECOND);
}

static void short_sleeps_are_finer_than_a_scheduler_tick(void **state)
{
    (void)state;
    uint64_t shortest_ns = UINT64_MAX;
    for (int i = 0; i < 50; i++) {
        uint64_t start_ns = os_now_ns();
        os_idle_ns(200 * MICROSECOND);
        uint64_t slept_ns = os_now_ns() - start_ns;
        shortest_ns = MIN(shortest_ns, slept_ns);
    }
    assert_true(shortest_ns < 5 * MILLISECOND);
}

static void spinning_uses_cpu_no_faster_than_time_passes(void **state)
{
    (void)state;
    uint64_t cpu_ns = os_cpu_ns();
    uint64_t start_ns = os_now_ns();
    while (os_cpu_ns() - cpu_ns < 100 * MILLISECOND)
        assert_true(os_now_ns() - start_ns < PATIENCE_MS * MILLISECOND);
    assert_true(os_now_ns() - start_ns > 60 * MILLISECOND);
}

// ---- Files

static void a_file_is_replaced_whole_and_byte_for_byte(void **state)
{
    (void)state;
    Phrase path = in_folder("résumé 測定.json");
    write_text(path.text, "a longer first version");
    write_text(path.text, "a\nb\r\n\x1a.");
    assert_string_equal(read_text(path.text).text, "a\nb\r\n\x1a.");
    assert_int_equal(os_file_bytes(path.text), 7);

    Strings names = {0};
    assert_true(os_list_directory(folder, &names));
    assert_true(strings_contain(&names, "résumé 測定.json"));
    for (size_t i = 0; i < names.count; i++)
        assert_false(starts_with(names.items[i], "."));
    strings_free(&names);
}

static void appending_creates_and_then_extends(void **state)
{
    (void)state;
    Error error;
    Phrase path = in_folder("summary.md");
    assert_true(os_append_file(path.text, "one\n", 4, &error));
    assert_true(os_append_file(path.text, "two\n", 4, &error));
    assert_string_equal(read_text(path.text).text, "one\ntwo\n");
}

static void a_path_may_pass_260_characters(void **state)
{
    (void)state;
    char *path = format_string("%s/./%0250d", folder, 7);
    write_text(path, "long");
    char *absolute = os_absolute_path(path);
    assert_non_null(absolute);
    assert_string_equal(read_text(absolute).text, "long");
    free(absolute);
    free(path);
}

static void asking_whether_a_file_can_be_written_changes_nothing(void **state)
{
    (void)state;
    Error error;
    Phrase path = in_folder("asked");
    assert_true(os_can_write(path.text, &error));
    assert_int_equal(os_file_bytes(path.text), -1);
    write_text(path.text, "kept");
    assert_true(os_can_write(path.text, &error));
    assert_string_equal(read_text(path.text).text, "kept");
}

static void unwritable_paths_are_refused_by_name(void **state)
{
    (void)state;
    const Phrase paths[] = {in_folder("missing/file"), in_folder("new/"), in_folder("."), {""}};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        Error error;
        assert_false(os_can_write(paths[i].text, &error));
        assert_true(starts_with(error.message, phrase("cannot write %s: ", paths[i].text).text));
    }
    Error error;
    assert_false(os_write_file(paths[0].text, "x", 1, &error));
    assert_false(os_append_file(paths[0].text, "x", 1, &error));
}

static void a_device_is_written_in_place(void **state)
{
    (void)state;
    Error error;
    const char *device = os_is_windows() ? "NUL" : "/dev/null";
    assert_true(os_can_write(device, &error));
    assert_int_equal(os_file_bytes(device), -1);
    write_text(device, "nothing");
}

static void folders_files_and_nothing_are_told_apart(void **state)
{
    (void)state;
    Phrase file = in_folder("plain");
    Phrase missing = in_folder("missing");
    write_text(file.text, "");
    assert_true(os_is_directory(folder));
    assert_true(os_is_directory(in_folder("").text));
    assert_false(os_is_directory(file.text));
    assert_true(os_is_writable_directory(folder));
    assert_false(os_is_writable_directory(file.text));
    assert_false(os_is_writable_directory(missing.text));
    assert_int_equal(os_file_bytes(file.text), 0);
    assert_int_equal(os_file_bytes(folder), -1);

    Strings names = {0};
    assert_false(os_list_directory(file.text, &names));
    assert_false(os_list_directory(missing.text, &names));
    assert_null(os_absolute_path(missing.text));
    assert_null(os_open_input(missing.text));
    assert_int_equal(errno, ENOENT);
}

// ---- Scratch folders and locks

static bool is_gone(const char *path)
{
    return !os_is_directory(path);
}

static void a_scratch_folder_goes_with_its_content_and_spares_others(void **state)
{
    (void)state;
    Error error;
    OsScratch *scratch = os_scratch_create(&error);
    assert_non_null(scratch);
    Phrase path = phrase("%s", os_scratch_path(scratch));
    write_text(phrase("%s/file", path.text).text, "x");
    os_scratch_remove(scratch);
    assert_true(is_gone(path.text));
    assert_true(os_is_directory(folder));
}

// The owner is reaped last: on Windows that ends all it started, its janitor too.
static void a_scratch_folder_goes_after_its_owner_died(void **state)
{
    (void)state;
    OsChild *owner = start("scratch owner", "file");
    Phrase path = read_line(owner);
    assert_non_null(strstr(path.text, "cuprobe-"));
    assert_true(soon(is_gone, path.text));
    reap(owner);
}

static bool is_free(const char *name)
{
    bool busy = false;
    OsLock *lock = os_lock_try(name, &busy);
    assert_int_equal(busy, !lock);
    if (lock)
        os_lock_release(lock);
    return !busy;
}

static void check_lock(const char *name)
{
    assert_true(is_free(name));
    OsChild *holder = start("locker", name);
    assert_string_equal(read_line(holder).text, "locked");
    assert_false(is_free(name));
    assert_true(is_free(phrase("%s-other", name).text));
    os_child_kill(holder);
    reap(holder);
    assert_true(soon(is_free, name));
}

static void a_lock_is_held_until_its_process_ends(void **state)
{
    (void)state;
    check_lock("test");
    // The default on Linux would leave a file in /tmp.
    if (os_is_windows()) {
        os_set_variable("CUPROBE_LOCK_DIR", NULL);
        check_lock(phrase("test-%llu", (unsigned long long)os_now_ns()).text);
    }
}

static void a_lock_that_cannot_exist_is_not_busy(void **state)
{
    (void)state;
    bool busy = true;
    os_set_variable("CUPROBE_LOCK_DIR", in_folder("missing").text);
    assert_null(os_lock_try("test", &busy));
    assert_false(busy);
}

// ---- Processes

static void arguments_arrive_unchanged(void **state)
{
    (void)state;
    const char *const arguments[] = {
        "",           "two words", "\"quoted\"", "C:\\ends with\\", "a\\\\\"b", "\ttab",
        "%PATH% ^&|", "µs 測定",   "*",
    };
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        assert_string_equal(answer_of("echo", arguments[i]).text, arguments[i]);
}

static void variables_reach_getenv_and_children(void **state)
{
    (void)state;
    os_set_variable("CUPROBE_TEST", "µs 測定");
    assert_string_equal(getenv("CUPROBE_TEST"), "µs 測定");
    assert_string_equal(answer_of("variable", "CUPROBE_TEST").text, "µs 測定");
    os_set_variable("CUPROBE_TEST", NULL);
    assert_null(getenv("CUPROBE_TEST"));
    assert_string_equal(answer_of("variable", "CUPROBE_TEST").text, "unset");
}

static void a_child_has_no_input_and_the_pipe_to_itself(void **state)
{
    (void)state;
    assert_string_equal(answer_of("reader", "-").text, "empty");
    assert_string_equal(answer_of("noisy library", "answer").text, "answer");
}

static void no_byte_is_lost_when_reads_time_out(void **state)
{
    (void)state;
    OsChild *child = start("flood", "1000000");
    long left = 1000000;
    char buffer[1000];
    for (long count = 0; count >= 0; count = os_child_read(child, buffer, sizeof buffer, 0))
        for (long i = 0; i < count; i++)
            assert_int_equal((unsigned char)buffer[i], left-- % 251);
    assert_int_equal(left, 0);
    assert_string_equal(reap(child).text, "");
}

static void an_ending_is_described(void **state)
{
    (void)state;
    assert_string_equal(reap(start("exit", "0")).text, "");
    assert_string_equal(reap(start("exit", "3")).text, "exit status 3");
    assert_string_not_equal(reap(start("exit", "abort")).text, "");
}

static void a_hung_child_is_awaited_without_cpu_and_can_be_killed(void **state)
{
    (void)state;
    OsChild *child = start("hang", "ready");
    assert_string_equal(read_line(child).text, "ready");
    assert_true(os_child_id(child) > 0);
    char buffer[64];
    uint64_t cpu_ns = os_cpu_ns();
    assert_int_equal(os_child_read(child, buffer, sizeof buffer, 300), 0);
    assert_true(os_cpu_ns() - cpu_ns < 100 * MILLISECOND);
    assert_false(os_child_reap(child, 10, buffer, sizeof buffer));
    os_child_kill(child);
    assert_int_equal(os_child_read(child, buffer, sizeof buffer, PATIENCE_MS), -1);
    assert_string_not_equal(reap(child).text, "");
}

static void a_child_dies_with_its_parent(void **state)
{
    (void)state;
    OsChild *parent = start("parent of locker", "orphan");
    assert_string_equal(read_line(parent).text, "locked");
    assert_true(soon(is_free, "orphan"));
    reap(parent);
}

// ---- Libraries, threads, memory and the host

static void a_system_library_opens_by_name_and_by_path(void **state)
{
    (void)state;
    Error error;
    void *library = os_library_open(os_is_windows() ? "version.dll" : "libm.so.6", &error);
    assert_non_null(library);
    assert_true(os_library_function(library, os_is_windows() ? "VerQueryValueW" : "cos"));
    assert_false(os_library_function(library, "cuInit"));
    char *path = os_library_path(library);
    for (char *slash = strchr(path, '\\'); slash; slash = strchr(slash, '\\'))
        *slash = '/';
    assert_ptr_equal(os_library_open(path, &error), library);
    free(path);
}

static void a_missing_or_broken_library_is_named(void **state)
{
    (void)state;
    write_text(in_folder("broken.dll").text, "no library");
    const Phrase paths[] = {{"no-such-library.dll"}, in_folder("broken.dll")};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        Error error;
        assert_null(os_library_open(paths[i].text, &error));
        assert_true(starts_with(error.message, phrase("%s: ", paths[i].text).text));
    }
}

typedef struct {
    OsSignal *go;
    volatile long total;
} Race;

static void count_up(void *argument)
{
    Race *race = argument;
    os_signal_wait(race->go);
    for (int i = 0; i < 100000; i++)
        os_atomic_add(&race->total, 1);
}

static void threads_wait_for_a_signal_and_add_atomically(void **state)
{
    (void)state;
    Race race = {os_signal_create(), 0};
    OsThread *threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = os_thread_start(count_up, &race);
    os_idle_ns(20 * MILLISECOND);
    os_memory_fence();
    assert_int_equal(os_atomic_add(&race.total, 5), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        os_signal_post(race.go);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        os_thread_join(threads[i]);
    assert_int_equal(race.total, 400005);
    os_signal_destroy(race.go);
}

static void pages_are_aligned_zeroed_and_resident_once_touched(void **state)
{
    (void)state;
    const size_t bytes = 64 * MIB;
    char *pages = os_pages_allocate(bytes, -1);
    assert_non_null(pages);
    assert_int_equal((uintptr_t)pages % 4096, 0);
    assert_int_equal(pages[bytes - 1], 0);
    uint64_t before = os_resident_bytes();
    memset(pages, 1, bytes);
    assert_true(before == 0 || os_resident_bytes() > before + bytes / 2);
    os_pages_free(pages, bytes);
    assert_null(os_pages_allocate(4096, 63));
}

static void the_host_is_described_and_nothing_is_guessed(void **state)
{
    (void)state;
    OsHost host;
    os_describe_host(&host);
    assert_true(*host.name && *host.kernel && *host.architecture);
    assert_in_range(host.cpus_allowed, 1, host.cpus);
    assert_true(host.memory_bytes > 64 * MIB);
    assert_true(host.memory_limit_bytes < host.memory_bytes);
    assert_int_equal(os_pci_numa_node("ffff:ff:1f.7"), -1);
    assert_int_equal(os_pci_numa_node("no bus"), -1);
    assert_int_equal(os_hardware_scheduling("no luid"), OS_UNKNOWN);
    assert_int_equal(os_pci_slot("ffff:ff:1f.7").width, 0);
}

#ifdef __linux__
// Writes a file of a made-up sysfs, and the folders that lead to it.
static void plant(const char *place, const char *name, const char *line)
{
    Phrase path = phrase("%s/%s/%s", folder, place, name);
    for (char *slash = path.text + strlen(folder); (slash = strchr(slash + 1, '/'));)
        mkdir(phrase("%.*s", (int)(slash - path.text), path.text).text, 0700);
    write_text(path.text, phrase("%s\n", line).text);
}

static void a_node_without_cpus_is_no_host_node(void **state)
{
    (void)state;
    plant("nodes/devices/system/node", "has_memory", "0-2,10");
    assert_int_equal(sysfs_host_nodes(in_folder("nodes").text), 0x407);
    plant("nodes/devices/system/node", "has_cpu", "0-1,3");
    assert_int_equal(sysfs_host_nodes(in_folder("nodes").text), 0x3);
}

static OsAnswer on_battery_with(const char *name, const char *line)
{
    plant("power/class/power_supply", name, line);
    return sysfs_on_battery(in_folder("power").text);
}

static void only_the_battery_of_the_system_counts(void **state)
{
    (void)state;
    on_battery_with("mouse/type", "Battery");
    on_battery_with("mouse/scope", "Device");
    assert_int_equal(on_battery_with("mouse/status", "Discharging"), OS_UNKNOWN);
    on_battery_with("AC/type", "Mains");
    assert_int_equal(on_battery_with("AC/online", "1"), OS_UNKNOWN);
    on_battery_with("BAT0/type", "Battery");
    assert_int_equal(on_battery_with("BAT0/status", "Discharging"), OS_NO);
    assert_int_equal(on_battery_with("AC/online", "0"), OS_YES);
    assert_int_equal(on_battery_with("BAT0/status", "Charging"), OS_NO);
    assert_int_equal(on_battery_with("BAT0/present", "0"), OS_UNKNOWN);
}

static const char *iommu_with(const char *below, const char *name, const char *content)
{
    plant(phrase("iommu/bus/pci/devices/0000:3b:00.0%s", below).text, name, content);
    return sysfs_iommu(in_folder("iommu").text, "0000:3B:00.0");
}

static void the_iommu_is_told_by_the_group_of_a_gpu(void **state)
{
    (void)state;
    assert_null(sysfs_iommu(in_folder("iommu").text, "0000:3B:00.0"));
    assert_string_equal(iommu_with("", "vendor", "0x10de"), "off");
    assert_null(iommu_with("/iommu_group", "reserved_regions", ""));
    assert_string_equal(iommu_with("/iommu_group", "type", "DMA-FQ"), "translating");
    assert_string_equal(iommu_with("/iommu_group", "type", "identity"), "passthrough");
}

static void plant_link(const char *device, const char *speed, const char *width)
{
    plant(phrase("pci/devices/%s", device).text, "max_link_speed", speed);
    plant(phrase("pci/devices/%s", device).text, "max_link_width", width);
}

static void assert_slot(int generation, int width)
{
    OsSlot slot = sysfs_slot(in_folder("pci").text, "0000:3B:00.0");
    assert_int_equal(slot.generation, generation);
    assert_int_equal(slot.width, width);
}

static void the_slot_is_the_least_of_the_bridges_above_a_gpu(void **state)
{
    (void)state;
    plant_link("port/up/down/gpu", "2.5 GT/s PCIe", "1");
    plant("pci/bus/pci/devices", "another", "");
    assert_int_equal(symlink("../../../devices/port/up/down/gpu",
                             in_folder("pci/bus/pci/devices/0000:3b:00.0").text),
                     0);
    assert_slot(0, 0);
    plant_link("port/up/down", "16.0 GT/s PCIe", "16");
    plant_link("port/up", "16.0 GT/s PCIe", "16");
    plant_link("port", "32.0 GT/s PCIe", "8");
    assert_slot(4, 8);
    plant_link("port", "Unknown", "255");
    assert_slot(0, 0);
    plant_link("port", "8 GT/s", "16");
    assert_slot(3, 16);
    plant("pci/devices/port", "vendor", "0x1b36");
    assert_slot(0, 0);
}
#endif

static void a_file_is_no_terminal(void **state)
{
    (void)state;
    write_text(in_folder("output").text, "");
    FILE *file = os_open_input(in_folder("output").text);
    assert_int_equal(os_terminal_columns(file), 0);
    fclose(file);
    os_set_variable("LC_ALL", "de_DE.ISO-8859-1");
    assert_false(os_terminal_is_utf8());
    os_set_variable("LC_ALL", "C.utf8");
    assert_true(os_terminal_is_utf8());
}

static int lock_in_folder(void **state)
{
    (void)state;
    os_set_variable("CUPROBE_LOCK_DIR", folder);
    return 0;
}

int main(int count, char **arguments)
{
    os_start();
    if (count == 3)
        return play(arguments[1], arguments[2]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clock_has_one_origin_in_all_processes),
        cmocka_unit_test(idling_takes_its_time_but_no_cpu),
        cmocka_unit_test(short_sleeps_are_finer_than_a_scheduler_tick),
        cmocka_unit_test(spinning_uses_cpu_no_faster_than_time_passes),
        cmocka_unit_test(a_file_is_replaced_whole_and_byte_for_byte),
        cmocka_unit_test(appending_creates_and_then_extends),
        cmocka_unit_test(a_path_may_pass_260_characters),
        cmocka_unit_test(asking_whether_a_file_can_be_written_changes_nothing),
        cmocka_unit_test(unwritable_paths_are_refused_by_name),
        cmocka_unit_test(a_device_is_written_in_place),
        cmocka_unit_test(folders_files_and_nothing_are_told_apart),
        cmocka_unit_test(a_scratch_folder_goes_with_its_content_and_spares_others),
        cmocka_unit_test(a_scratch_folder_goes_after_its_owner_died),
        cmocka_unit_test_setup(a_lock_is_held_until_its_process_ends, lock_in_folder),
        cmocka_unit_test(a_lock_that_cannot_exist_is_not_busy),
        cmocka_unit_test(arguments_arrive_unchanged),
        cmocka_unit_test(variables_reach_getenv_and_children),
        cmocka_unit_test(a_child_has_no_input_and_the_pipe_to_itself),
        cmocka_unit_test(no_byte_is_lost_when_reads_time_out),
        cmocka_unit_test(an_ending_is_described),
        cmocka_unit_test(a_hung_child_is_awaited_without_cpu_and_can_be_killed),
        cmocka_unit_test_setup(a_child_dies_with_its_parent, lock_in_folder),
        cmocka_unit_test(a_system_library_opens_by_name_and_by_path),
        cmocka_unit_test(a_missing_or_broken_library_is_named),
        cmocka_unit_test(threads_wait_for_a_signal_and_add_atomically),
        cmocka_unit_test(pages_are_aligned_zeroed_and_resident_once_touched),
        cmocka_unit_test(the_host_is_described_and_nothing_is_guessed),
#ifdef __linux__
        cmocka_unit_test(a_node_without_cpus_is_no_host_node),
        cmocka_unit_test(only_the_battery_of_the_system_counts),
        cmocka_unit_test(the_iommu_is_told_by_the_group_of_a_gpu),
        cmocka_unit_test(the_slot_is_the_least_of_the_bridges_above_a_gpu),
#endif
        cmocka_unit_test(a_file_is_no_terminal),
    };
    Error error;
    OsScratch *scratch = os_scratch_create(&error);
    if (!scratch) {
        puts(error.message);
        return 1;
    }
    folder = os_scratch_path(scratch);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    os_scratch_remove(scratch);
    return failed;
}
