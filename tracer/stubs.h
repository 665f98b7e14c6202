// What stubs.S and the C code agree on.
#ifndef CUPROBE_TRACER_STUBS_H
#define CUPROBE_TRACER_STUBS_H

#define STUB_COUNT 1536
#define STUB_BYTES 16
#define ARGUMENT_WORDS 14
#define UNKNOWN_STUB_COUNT 128
// They follow the others.
#define SAMPLING_STUB_COUNT 256
#define SAMPLING_STUB_BYTES 32

#endif
