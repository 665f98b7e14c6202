// The simulated runtime, which like the real one is a layer over the driver.
#ifndef SIM_RUNTIME_H
#define SIM_RUNTIME_H

#include "core/core.h"
#include "driver/functions.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define DRIVER_FIELD(need, type, name, parameters) type(*name) parameters;
typedef struct {
    DRIVER_FUNCTIONS(DRIVER_FIELD)
    MORE_DRIVER_FUNCTIONS(DRIVER_FIELD)
} Driver;

// Filled in before any function that needs it is admitted.
extern Driver driver;

enum { NEEDS_NEWER_DRIVER = 36 };

// Never a tail call, so a tracer finds the runtime on the stack. Other threads may run meanwhile.
#define DRIVER_CALL(name, ...) \
    (driver.name ? (sim_step_out(), sim_step_in(driver.name(__VA_ARGS__))) : NEEDS_NEWER_DRIVER)

RUNTIME_FUNCTIONS(SIM_DECLARE)

// Fills in `driver`.
cudaError_t connect_driver(void);
// Keeps other threads out of what one sets up over several calls to the driver.
void runtime_lock(void);
void runtime_unlock(void);

int runtime_version(void);
// What an eager runtime does as it starts.
void load_registered_images(void);

#endif
