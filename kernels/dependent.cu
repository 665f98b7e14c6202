// Lets the next kernel start at once, and waits for the one before, as a program does that uses
// programmatic dependent launch. It needs compute capability 9.0.
KERNEL dependent_step(u32 *count)
{
    asm volatile("griddepcontrol.launch_dependents;");
    asm volatile("griddepcontrol.wait;" ::: "memory");
    ++*count;
}
