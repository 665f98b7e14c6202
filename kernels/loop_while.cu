// The last kernel in the body of a WHILE node. It ends the loop after every `iterations`.
KERNEL loop_while_step(Loop loop, u64 condition, u32 *count, u32 iterations)
{
    u32 done = *count + 1;
    run_step(loop);
    if (threadIdx.x == 0) {
        *count = done;
        cudaGraphSetConditional(condition, done % iterations != 0);
    }
}

// The same, and nothing else.
KERNEL while_step(u64 condition, u32 *count, u32 iterations)
{
    cudaGraphSetConditional(condition, ++*count % iterations != 0);
}
