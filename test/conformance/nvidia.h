// NVIDIA's declarations for one library, under the names that abi.h uses, and the assertions that
// check.cmake makes with them. There, every name from abi.h has the prefix our_.
#include <stddef.h>

#if defined(PART_DRIVER)
// Declares each export under its own name, where users get a macro for the newest version.
#define __CUDA_API_VERSION_INTERNAL
#define __CUDA_API_VERSION_INTERNAL_ODR
#include <cuda.h>

#elif defined(PART_RUNTIME)
#include <cuda_runtime_api.h>
#if __has_include(<fatbinary_section.h>)
#include <fatbinary_section.h>
typedef __fatBinC_Wrapper_t FatbinWrapper;
#endif
typedef enum cudaMemcpyKind cudaMemcpyKind;
typedef enum cudaFuncAttribute cudaFuncAttribute;
typedef enum cudaDeviceAttr cudaDeviceAttr;
typedef enum cudaMemoryAdvise cudaMemoryAdvise;
typedef struct cudaMemLocation cudaMemLocation;
typedef enum cudaStreamCaptureMode cudaStreamCaptureMode;
// The same types as the runtime's, or its functions will not match.
typedef struct CUkern_st *CUkernel;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;

#elif defined(PART_NVRTC)
#include <nvrtc.h>

#else
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#endif

#define SAME_VALUE(name) _Static_assert((long long)our_##name == (long long)name, #name)

#define SAME_SIZE(type)                                                                          \
    _Static_assert(sizeof(our_##type) == sizeof(type) && _Alignof(our_##type) == _Alignof(type), \
                   #type)

#define SAME_FIELD(type, field)                                                        \
    _Static_assert(offsetof(our_##type, field) == offsetof(type, field) &&             \
                       sizeof(((our_##type *)0)->field) == sizeof(((type *)0)->field), \
                   #type "." #field)

#define SAME_SIGNATURE(type, name, parameters) \
    _Static_assert(_Generic(&name, type(*) parameters : 1, default : 0), #name)
