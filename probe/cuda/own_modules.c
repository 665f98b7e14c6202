#include "cuda/own_modules.h"

#include "base/embedded.h"
#include "base/list.h"
#include "base/text.h"

static void add_file(Text *source, const char *name)
{
    text_printf(source, "#line 1 \"%s\"\n%s", name, embedded_find(embedded_kernels, name)->data);
}

static bool has_own_module(const char *name)
{
    return same_text(name, "core.cu") || same_text(name, "loop_while.cu") ||
           same_text(name, "dependent.cu");
}

// `files` ends with NULL. Without it, the module has every file that is not in another.
static char *module_of(const char *ptx, const char *const *files, Language language)
{
    if (language == AS_PTX)
        return copy_string(embedded_find(embedded_kernels, ptx)->data);
    Text source = {0};
    text_add(&source, embedded_find(embedded_kernels, "common.cuh")->data);
    for (size_t i = 0; files && files[i]; i++)
        add_file(&source, files[i]);
    for (const EmbeddedFile *file = embedded_kernels; !files && file->name; file++)
        if (ends_with(file->name, ".cu") && !has_own_module(file->name))
            add_file(&source, file->name);
    return text_take(&source);
}

char *core_module(Language language)
{
    return module_of("core.ptx", (const char *[]){"core.cu", NULL}, language);
}

char *kernels_module(Language language)
{
    return module_of("kernels.ptx", NULL, language);
}

char *conditional_module(Language language)
{
    static const char *const files[] = {"conditional.cuh", "loop.cu", "loop_while.cu", NULL};
    return module_of("conditional.ptx", files, language);
}

char *dependent_module(Language language)
{
    return module_of("dependent.ptx", (const char *[]){"dependent.cu", NULL}, language);
}

static void generate_source(Text *module, uint64_t count)
{
    text_add(module, "extern \"C\" __global__ void empty() {}\n");
    for (unsigned i = 1; i < count; i++)
        text_printf(module, "extern \"C\" __global__ void k%u(int *p) { *p = %u; }\n", i, i);
}

static void generate_ptx(Text *module, uint64_t count)
{
    text_printf(module, ".version %s\n.target sm_%d\n.address_size 64\n", OLDEST_PTX_VERSION,
                OLDEST_ARCHITECTURE);
    text_add(module, ".visible .entry empty() { ret; }\n");
    for (unsigned i = 1; i < count; i++)
        text_printf(module,
                    ".visible .entry k%u(.param .u64 p) { .reg .b64 a; ld.param.u64 a, [p]; "
                    "cvta.to.global.u64 a, a; st.global.u32 [a], %u; ret; }\n",
                    i, i);
}

char *generated_module(uint64_t count, Language language)
{
    Text module = {0};
    (language == AS_PTX ? generate_ptx : generate_source)(&module, count);
    return text_take(&module);
}
