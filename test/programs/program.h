// What all the programs share: their options, their one kernel, and how they give up.
#ifndef PROGRAM_H
#define PROGRAM_H

#include "cuda/abi.h"
#include "cuda/functions.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check(call, #call)
#define NOT_INLINED __attribute__((noinline))
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define PROTOTYPE(need, type, name, parameters) type name parameters;

// The kernel spins for as many cycles as its one argument says.
extern const char *kernel_name;
extern uint64_t kernel_cycles;

// Takes --kernel and --kernel-us, and returns the arguments after them.
char **read_options(char **argv);
// The next argument, as a number that is not negative. Moves on.
double next_number(char ***arguments, double otherwise);
void set_kernel_us(double duration_us);

// Both have the kernel, and block_stream. Each call overwrites what the last one returned.
const char *make_cubin(void);
const char *make_ptx(void);

// Keeps the CPU busy.
void work_for_us(double duration_us);
// These end the program with status 1, and 2.
void check(int status, const char *call);
_Noreturn void usage(const char *text);

#endif
