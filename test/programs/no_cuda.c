// A program that has nothing to do with CUDA, and a status of its own.
#include <stdio.h>

int main(void)
{
    puts("no CUDA here");
    return 3;
}
