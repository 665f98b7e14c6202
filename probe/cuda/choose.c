#include "cuda/choose.h"

#include "os/files.h"

#include <stdlib.h>

typedef struct {
    Library library;
    int gpu_architecture;
    int driver_version;
} Requirement;

// How well the loaded library suits: higher is better, and 0 not at all.
static int rate_loaded(const Requirement *wanted, Error *error)
{
    int version = library_version(wanted->library);
    Target target;
    switch (wanted->library) {
    case LIBRARY_NVRTC:
        if (!compiler_choose_target(wanted->gpu_architecture, wanted->driver_version, &target,
                                    error))
            return 0;
        return target.ptx ? version : version + 1000000;
    case LIBRARY_RUNTIME:
        if (version == 0)
            return FAIL(error, "cudaRuntimeGetVersion failed in %s", library_path(wanted->library));
        if (version / 1000 > wanted->driver_version / 1000)
            return FAIL(error, "runtime %s is too new for the driver, which runs CUDA %s",
                        format_version(version).text, format_version(wanted->driver_version).text);
        return version;
    default:
        return 1;
    }
}

// The caller frees the path. `error` keeps the most telling reason for a rejection.
static char *best_of(const Strings *candidates, const Requirement *wanted, Error *error)
{
    char *best = NULL;
    int best_rating = 0;
    for (size_t i = 0; i < candidates->count && best_rating != 1; i++) {
        const char *path = candidates->items[i];
        Error why;
        bool loaded = library_load(wanted->library, path, &why);
        int rating = loaded ? rate_loaded(wanted, &why) : 0;
        if (rating > best_rating) {
            free(best);
            best = copy_string(library_path(wanted->library));
            best_rating = rating;
        } else if (rating == 0 && (loaded || file_name(path) != path || !*error->message)) {
            *error = why;
        }
    }
    return best;
}

static bool choose(const Search *search, const Requirement *wanted, Error *error)
{
    char *best = NULL;
    error->message = "";
    for (int tier = 0; tier < 2 && !best; tier++) {
        Strings candidates = {0};
        search_candidates(search, wanted->library, tier == 0, &candidates);
        best = best_of(&candidates, wanted, error);
        strings_free(&candidates);
    }
    if (!best && !*error->message)
        error_set(error, "%s was not found", library_file_name(wanted->library));
    bool chosen =
        best && (wanted->library == LIBRARY_NVRTC ? compiler_load(best, error)
                                                  : library_load(wanted->library, best, error));
    free(best);
    return chosen;
}

bool choose_first(const Search *search, Library library, Error *error)
{
    return choose(search, &(Requirement){.library = library}, error);
}

bool choose_compiler(const Search *search, int gpu_architecture, int driver_version, Target *target,
                     Error *error)
{
    if (choose(search, &(Requirement){LIBRARY_NVRTC, gpu_architecture, driver_version}, error) &&
        compiler_choose_target(gpu_architecture, driver_version, target, error))
        return true;
    // CUDA 13 dropped the GPUs before Turing.
    bool old_gpu = gpu_architecture && gpu_architecture < 75;
    int wanted =
        old_gpu ? MIN(driver_version, gpu_architecture < 50 ? 11080 : 12000) : driver_version;
    return FAIL(error, "no usable NVRTC: %s. %s.", error->message,
                install_advice(LIBRARY_NVRTC, wanted).text);
}

bool choose_runtime(const Search *search, int driver_version, Error *error)
{
    return choose(search, &(Requirement){LIBRARY_RUNTIME, 0, driver_version}, error) ||
           FAIL(error, "no usable CUDA runtime: %s. %s.", error->message,
                install_advice(LIBRARY_RUNTIME, driver_version).text);
}
