// NVIDIA's own NVRTC compiles every kernel, which needs no GPU. It is looked for in the folder
// $CUPROBE_REAL_NVRTC, else where cuprobe looks; without one those tests are skipped. With
// CUPROBE_UPDATE_PTX set, as scripts/make-ptx does, this writes kernels/ptx/.
#include "base/random.h"
#include "cuda/choose.h"
#include "cuda/own_modules.h"
#include "os/os.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static Target targets[3];
static bool has_compiler;

// The oldest and the newest cubin, and the PTX that a GPU newer than NVRTC would get.
static bool choose_targets(void)
{
    int known[256];
    int count = 0;
    if (nvrtc.nvrtcGetNumSupportedArchs(&count) != 0 || count < 1 || count > (int)COUNT_OF(known) ||
        nvrtc.nvrtcGetSupportedArchs(known) != 0)
        return false;
    targets[0] = (Target){known[0], false};
    targets[1] = (Target){known[count - 1], false};
    targets[2] = (Target){known[count - 1], true};
    return true;
}

static int load_compiler(void **state)
{
    (void)state;
    const char *folder = getenv("CUPROBE_REAL_NVRTC");
    bool given = folder && *folder;
    Strings roots = {0};
    if (given)
        strings_add(&roots, folder);
    Search search;
    search_start(&search, &roots, given);
    Target common;
    Error error;
    has_compiler = choose_compiler(&search, 0, 0, &common, &error);
    search_free(&search);
    strings_free(&roots);
    print_message("%s\n", has_compiler ? library_path(LIBRARY_NVRTC) : error.message);
    // One that was named must load.
    return (has_compiler ? choose_targets() : !given) ? 0 : -1;
}

static void assert_compiles_for(const char *source, Target target, const char *kernel)
{
    Text image = {0};
    Error error;
    if (!compile(source, "cuprobe.cu", target, NULL, &image, &error))
        fail_msg("for sm_%d: %s", target.architecture, error.message);
    else if (target.ptx)
        assert_non_null(strstr(image.data, phrase(".entry %s(", kernel).text));
    else
        assert_memory_equal(image.data, "\177ELF", 4);
    text_free(&image);
}

// Takes over `source`. Finding `kernel` in the PTX shows that names are not mangled.
static void assert_compiles(char *source, const char *kernel)
{
    for (size_t i = 0; has_compiler && i < COUNT_OF(targets); i++)
        assert_compiles_for(source, targets[i], kernel);
    free(source);
    if (!has_compiler)
        skip();
}

static void the_module_of_the_start_compiles(void **state)
{
    (void)state;
    assert_compiles(core_module(AS_CUDA_C), "mark");
}

static void the_other_kernels_compile(void **state)
{
    (void)state;
    assert_compiles(kernels_module(AS_CUDA_C), "loop_resident");
}

static void a_generated_module_compiles(void **state)
{
    (void)state;
    assert_compiles(generated_module(10, AS_CUDA_C), "k9");
}

// The PTX's first line names the source that it was made from, whatever that file's line ends.
static Phrase first_line_for(const char *source)
{
    uint64_t hash = HASH_START;
    for (const char *c = source; *c; c++)
        hash = *c == '\r' ? hash : hash_bytes(hash, c, 1);
    return phrase("// Made by scripts/make-ptx from the source with the hash %016llx.",
                  (unsigned long long)hash);
}

// NVRTC gives its own PTX version, whatever the code needs. A test has ptxas check the lower one.
static void write_ptx(const char *name, const char *source, int architecture)
{
    Text made = {0};
    Text ptx = {0};
    Error error = {"there is no NVRTC"};
    bool compiled = has_compiler && compile(source, "cuprobe.cu", (Target){architecture, true},
                                            NULL, &made, &error);
    if (compiled)
        text_printf(&ptx, "%s\n.version %s\n%s", first_line_for(source).text,
                    architecture == OLDEST_ARCHITECTURE ? OLDEST_PTX_VERSION
                                                        : DEPENDENT_PTX_VERSION,
                    strstr(made.data, ".target"));
    char *path = format_string("%s/kernels/ptx/%s", SOURCE_DIR, name);
    if (!compiled || !os_write_file(path, ptx.data, ptx.length, &error))
        fail_msg("%s", error.message);
    free(path);
    text_free(&ptx);
    text_free(&made);
}

static void assert_ptx_is_current(const char *name, char *(*module)(Language), int architecture)
{
    char *source = module(AS_CUDA_C);
    char *ptx = module(AS_PTX);
    if (getenv("CUPROBE_UPDATE_PTX"))
        write_ptx(name, source, architecture);
    else if (!starts_with(ptx, first_line_for(source).text))
        fail_msg("kernels/ptx/%s is out of date. Run scripts/make-ptx.", name);
    free(ptx);
    free(source);
}

static void the_embedded_ptx_is_current(void **state)
{
    (void)state;
    assert_ptx_is_current("core.ptx", core_module, OLDEST_ARCHITECTURE);
    assert_ptx_is_current("kernels.ptx", kernels_module, OLDEST_ARCHITECTURE);
    assert_ptx_is_current("conditional.ptx", conditional_module, OLDEST_ARCHITECTURE);
    assert_ptx_is_current("dependent.ptx", dependent_module, DEPENDENT_ARCHITECTURE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_module_of_the_start_compiles),
        cmocka_unit_test(the_other_kernels_compile),
        cmocka_unit_test(a_generated_module_compiles),
        cmocka_unit_test(the_embedded_ptx_is_current),
    };
    return cmocka_run_group_tests(tests, load_compiler, NULL);
}
