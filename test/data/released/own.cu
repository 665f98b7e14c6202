extern "C" __global__ void own()
{
}
