// Kernels that take a known time, hold a stream, or carry arguments.

KERNEL spin(u64 cycles)
{
    spin_cycles(cycles);
}

// Gives the cycles and the nanoseconds that passed in at least `duration_ns`.
KERNEL clock_rate(u64 *cycles_and_ns, u64 duration_ns)
{
    // Starting on a step of the timer keeps its coarseness out of the rate.
    u64 before = now_ns(), start_ns, end_ns;
    while ((start_ns = now_ns()) == before) {
    }
    u64 start = clock64();
    while ((end_ns = now_ns()) - start_ns < duration_ns) {
    }
    cycles_and_ns[0] = clock64() - start;
    cycles_and_ns[1] = end_ns - start_ns;
}

// Holds its stream until the host sets *open. It gives up by itself, and says so in *expired.
KERNEL block_stream(const volatile u32 *open, volatile u32 *expired, u64 timeout_ns)
{
    u64 start = now_ns();
    while (!*open) {
        if (now_ns() - start > timeout_ns) {
            *expired = 1;
            __threadfence_system();
            return;
        }
    }
}

template <int bytes> struct Arguments {
    char data[bytes];
};

KERNEL arguments_16(Arguments<16>)
{
}

KERNEL arguments_256(Arguments<256>)
{
}

KERNEL arguments_1024(Arguments<1024>)
{
}

KERNEL arguments_4096(Arguments<4096>)
{
}
