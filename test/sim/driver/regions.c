#include "driver/gpu.h"

#include <string.h>

// In order of address.
static Region *regions;
static size_t count, capacity;

static size_t first_starting_after(uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void region_add(Region region)
{
    if (count == capacity)
        regions = sim_resize(regions, capacity = 2 * capacity + 16, sizeof *regions);
    size_t index = first_starting_after(region.start);
    memmove(regions + index + 1, regions + index, (count++ - index) * sizeof *regions);
    regions[index] = region;
}

void region_remove(Region *region)
{
    if (region->kind != REGISTERED && region->kind != MAPPED)
        sim_pages_free(as_pointer(region->start), region->bytes);
    memmove(region, region + 1, (--count - (size_t)(region - regions)) * sizeof *regions);
}

Region *region_find(uint64_t address, uint64_t bytes)
{
    size_t index = first_starting_after(address);
    if (index == 0)
        return NULL;
    Region *region = &regions[index - 1];
    uint64_t offset = address - region->start;
    return offset < region->bytes && bytes <= region->bytes - offset ? region : NULL;
}

bool region_overlaps(uint64_t address, uint64_t bytes)
{
    size_t index = first_starting_after(address + bytes - 1);
    return index > 0 && regions[index - 1].start + regions[index - 1].bytes > address;
}

Region *region_owned_by(const Context *owner)
{
    for (size_t i = 0; i < count; i++)
        if (regions[i].owner == owner)
            return &regions[i];
    return NULL;
}

bool region_is_device(const Region *region)
{
    return region && region->kind < PINNED;
}
