// The part of CUPTI's interface that is simulated, as CUDA 13.0 has it on 64-bit Linux.
#ifndef SIM_CUPTI_ABI_H
#define SIM_CUPTI_ABI_H

#include "cuda/abi.h"

typedef int CUptiResult;
typedef struct CUpti_Subscriber_st *CUpti_SubscriberHandle;
typedef void (*CuptiCallback)(void *user, int domain, uint32_t id, const void *data);
typedef void (*CuptiRequest)(uint8_t **buffer, size_t *bytes, size_t *most_records);
typedef void (*CuptiComplete)(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                              size_t valid_bytes);

enum {
    CUPTI_SUCCESS = 0,
    CUPTI_ERROR_INVALID_PARAMETER = 1,
    CUPTI_ERROR_MAX_LIMIT_REACHED = 12,
    CUPTI_ERROR_INVALID_KIND = 21,
    CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED = 39,
    CUPTI_ACTIVITY_KIND_MEMCPY = 1,
    CUPTI_ACTIVITY_KIND_MEMSET = 2,
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL = 10,
    CUPTI_ACTIVITY_MEMCPY_KIND_HTOD = 1,
    CUPTI_ACTIVITY_MEMCPY_KIND_DTOH = 2,
    CUPTI_ACTIVITY_MEMCPY_KIND_DTOD = 8,
    CUPTI_ACTIVITY_FLAG_FLUSH_FORCED = 1,
};

// What every record starts with.
typedef struct {
    uint32_t kind;
} CUpti_Activity;

#define CUPTI_EXPORT __attribute__((visibility("default"))) CUptiResult

CUPTI_EXPORT cuptiGetVersion(uint32_t *version);
CUPTI_EXPORT cuptiGetTimestamp(uint64_t *time_ns);
CUPTI_EXPORT cuptiSubscribe(CUpti_SubscriberHandle *handle, CuptiCallback callback, void *user);
CUPTI_EXPORT cuptiUnsubscribe(CUpti_SubscriberHandle handle);
CUPTI_EXPORT cuptiActivityRegisterCallbacks(CuptiRequest request, CuptiComplete complete);
CUPTI_EXPORT cuptiActivityEnable(int kind);
CUPTI_EXPORT cuptiActivityDisable(int kind);
CUPTI_EXPORT cuptiActivityFlushAll(uint32_t flags);
CUPTI_EXPORT cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid_bytes,
                                        CUpti_Activity **record);
CUPTI_EXPORT cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count);
CUPTI_EXPORT cuptiFinalize(void);

#endif
