#include "os/os.h"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *os_pages_allocate(size_t bytes, int node)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    if (node < 0)
        return pages;
    uint64_t nodes = node < 64 ? (uint64_t)1 << node : 0;
    // The kernel reads one bit fewer than it is told.
    if (syscall(SYS_mbind, pages, bytes, MPOL_BIND, &nodes, 65UL, 0U) == 0)
        return pages;
    munmap(pages, bytes);
    return NULL;
}

void os_pages_free(void *pages, size_t bytes)
{
    munmap(pages, bytes);
}
