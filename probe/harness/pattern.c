#include "harness/pattern.h"

#include "harness/images.h"
#include "harness/launcher.h"
#include "harness/signals.h"

#include <string.h>

// As in kernels/transfer.cu.
#define PATTERN_STEP 2654435762U
#define PATTERN_START 0x01020305U

// Small enough to stay in the CPU's cache, large enough that a copy's fixed cost does not matter.
enum { CHUNK_BYTES = 1 << 20 };

static uint32_t pattern_word(uint64_t index)
{
    return (uint32_t)index * PATTERN_STEP + PATTERN_START;
}

uint32_t pattern_sum(uint64_t words)
{
    uint64_t steps = words % 2 ? words * ((words - 1) / 2) : words / 2 * (words - 1);
    return (uint32_t)steps * PATTERN_STEP + (uint32_t)words * PATTERN_START;
}

// Under the sanitizers, a pointer takes half the time of an index here.
static void fill_from(uint64_t first_word, void *memory, size_t bytes)
{
    uint32_t *words = memory;
    uint32_t word = pattern_word(first_word);
    for (const uint32_t *end = words + bytes / 4; words < end; word += PATTERN_STEP)
        *words++ = word;
    memcpy(words, &word, bytes % 4);
}

static bool holds_from(uint64_t first_word, const void *memory, size_t bytes)
{
    const uint32_t *words = memory;
    uint32_t word = pattern_word(first_word);
    uint32_t differing = 0;
    for (const uint32_t *end = words + bytes / 4; words < end; word += PATTERN_STEP)
        differing |= *words++ ^ word;
    return !differing && memcmp(words, &word, bytes % 4) == 0;
}

static bool wrong_data(void)
{
    return FAIL_CASE("the data that arrived is not the data that was sent");
}

void pattern_fill_host(void *memory, size_t bytes)
{
    fill_from(0, memory, bytes);
}

bool pattern_check_host(const void *memory, size_t bytes)
{
    return holds_from(0, memory, bytes) || wrong_data();
}

static bool through_host(Direction direction, char *on_device, size_t bytes)
{
    static uint32_t chunk[CHUNK_BYTES / 4];
    for (size_t at = 0; at < bytes; at += CHUNK_BYTES) {
        size_t part = MIN(bytes - at, CHUNK_BYTES);
        if (direction == TO_DEVICE)
            fill_from(at / 4, chunk, part);
        Copy copy = direction == TO_DEVICE ? (Copy){TO_DEVICE, on_device + at, chunk, part}
                                           : (Copy){TO_HOST, chunk, on_device + at, part};
        if (!driver_api.copy(&copy))
            return false;
        if (direction == TO_HOST && !holds_from(at / 4, chunk, part))
            return wrong_data();
    }
    return driver_api.wait(NULL);
}

bool has_pattern_kernels(const Device *device)
{
    static enum { UNTRIED, YES, NO } answer;
    if (answer == UNTRIED)
        answer = image_if_made(IMAGE_KERNELS) ? YES : NO;
    return answer == YES && !device->is_peer;
}

bool pattern_fill_device(Device *device, void *memory, size_t bytes)
{
    uint64_t words = (bytes + 3) / 4;
    if (!has_pattern_kernels(device))
        return through_host(TO_DEVICE, memory, bytes);
    return launch_named(device, "fill_pattern", blocks_for(words), 256,
                        (void *[]){&memory, &words}) &&
           driver_api.wait(device->stream);
}

bool pattern_check_device(Device *device, const void *memory, size_t bytes)
{
    if (!has_pattern_kernels(device))
        return through_host(TO_HOST, (char *)memory, bytes);
    if (!signals_set_up(device))
        return false;
    uint64_t length = bytes;
    volatile uint32_t *wrong = &device->signals_on_device->marked;
    device->signals->marked = 0;
    return launch_named(device, "check_pattern", blocks_for(bytes / 4), 256,
                        (void *[]){(void *)&memory, &length, (void *)&wrong}) &&
           driver_api.wait(device->stream) && (!device->signals->marked || wrong_data());
}

bool clear_device(Device *device, void *memory, size_t bytes)
{
    return driver_api.fill_async(memory, 0, bytes, device->stream) &&
           driver_api.wait(device->stream);
}
