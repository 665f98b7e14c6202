// An error is a value: one message for the user, written where the cause is known.
#ifndef CUPROBE_BASE_ERROR_H
#define CUPROBE_BASE_ERROR_H

#include <stdbool.h>

#if defined(__clang__)
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(__printf__, format_at, first_at)))
#elif defined(__GNUC__)
// To MinGW's gcc, plain printf means Microsoft's old one, without %zu.
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#else
#define PRINTF_LIKE(format_at, first_at)
#endif

// A message can be a whole compiler log, so it has no limit. It stays valid until the process ends,
// which lets errors be copied and dropped freely.
typedef struct {
    const char *message;
} Error;

// The arguments may include the error's present message, to put context around it.
void error_set(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

// Frees every message so far, for a process that would otherwise collect millions.
void errors_forget(void);

// For `return FAIL(error, ...)`. A macro, so that static analysis sees the false.
#define FAIL(...) (error_set(__VA_ARGS__), false)

#endif
