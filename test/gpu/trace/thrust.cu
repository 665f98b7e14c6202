// For unchanged.py: the user's line lies under many frames of a library's inlined templates.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>

#include "common.cu"

int main()
{
    const int count = 10000;
    thrust::device_vector<int> values(count);
    long wrong = 0;
    long steps = repeat([&] {
        thrust::sequence(values.begin(), values.end());
        int sum = thrust::reduce(values.begin(), values.end()); // site thrust
        wrong += sum != count * (count - 1) / 2;
    });
    agree("the number of wrong sums", wrong, 0);
    made("cuLaunchKernel(Ex)?", 2 * steps);
}
