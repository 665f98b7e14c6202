// Counts, names, sites and causes, as the report writes them.
#include "trace/view/parts.h"

#include "os/files.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

Phrase shown_count(double count)
{
    if (!(count >= 0 && count < 1e18))
        return phrase("-");
    Phrase digits = phrase("%.0f", count);
    Phrase grouped = {""};
    for (size_t i = 0, length = strlen(digits.text), at = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            grouped.text[at++] = ',';
        grouped.text[at++] = digits.text[i];
    }
    return grouped;
}

Phrase shown_things(double count, const char *noun)
{
    return phrase("%s %s%s", shown_count(count).text, noun, count == 1 ? "" : "s");
}

// ---- Names

// With the outermost brackets of one kind emptied, and marked as that. Both free the name.
static char *without_contents(char *name, char open, char close)
{
    Text out = {0};
    int level = 0;
    for (const char *at = name; *at; at++) {
        if (*at == open && level++ == 0)
            text_printf(&out, "%c%s", open, at[1] == close ? "" : "...");
        else if (*at == close && level > 0)
            level--;
        if (level == 0)
            text_add_bytes(&out, at, 1);
    }
    free(name);
    return text_take(&out);
}

static char *without_namespaces(char *name)
{
    static const char anonymous[] = "(anonymous namespace)::";
    Text out = {0};
    for (const char *at = name; *at;) {
        size_t word = strspn(at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
        bool follows_scope = at > name && strchr(">)", at[-1]);
        size_t skipped = starts_with(at, anonymous) ? strlen(anonymous)
                         : !follows_scope && word && starts_with(at + word, "::") ? word + 2
                                                                                  : 0;
        if (!skipped)
            text_add_bytes(&out, at, MAX(word, 1));
        at += skipped ? skipped : MAX(word, 1);
    }
    free(name);
    return text_take(&out);
}

// Types, and the wrappers that PyTorch's kernels share.
static bool is_telling(const char *word)
{
    return (isalpha((unsigned char)*word) || *word == '_') &&
           !matches_word(
               "bool char short int long float double unsigned void const true false ?rray "
               "*Float16 Half integral_constant BinaryFunctor ?UnaryFunctor "
               "func_wrapper_t *impl* TensorIterator* TensorList* ReduceOp",
               word);
}

// Of a template, the first argument that is a name usually says what it does. A functor that only
// applies an operation says so with the next.
static Phrase with_telling_arguments(const char *name)
{
    const char *argument = strchr(name, '<');
    int stem = argument ? (int)(argument - name) : 0;
    Phrase told = {""};
    for (size_t length = 0; argument && *argument; argument += length) {
        argument += strspn(argument, "<>, ");
        length = strcspn(argument, "<>,");
        Phrase word = phrase("%.*s", (int)strcspn(argument, "<>,(: *&"), argument);
        if (!is_telling(word.text))
            continue;
        told = phrase("%s%s%s", told.text, *told.text ? ", " : "", word.text);
        if (!glob_matches("*Op*Functor", word.text))
            break;
    }
    return stem ? phrase("%.*s<%s>", stem, name, *told.text ? told.text : "...")
                : phrase("%s", name);
}

Phrase short_name(const char *name)
{
    if (strlen(name) <= LONGEST_NAME)
        return phrase("%s", name);
    char *shorter =
        without_namespaces(copy_string(name + (starts_with(name, "void ") ? strlen("void ") : 0)));
    if (strstr(shorter, "[abi:"))
        *strstr(shorter, "[abi:") = '\0';
    if (strlen(shorter) > LONGEST_NAME)
        shorter = without_contents(shorter, '(', ')');
    if (ends_with(shorter, "(...)") && strlen(shorter) > LONGEST_NAME)
        shorter[strlen(shorter) - strlen("(...)")] = '\0';
    Phrase shown =
        strlen(shorter) > LONGEST_NAME ? with_telling_arguments(shorter) : phrase("%s", shorter);
    free(shorter);
    return abridged(shown.text, LONGEST_NAME + LONGEST_NAME / 4);
}

// ---- Sites

char *shown_site(const json_t *row, bool page)
{
    const char *file = fact_text(row, "file");
    const char *function = fact_text(row, "function");
    if (!file)
        return copy_string("an unknown place");
    if (function && !fact(row, "line") &&
        (same_text(file, "operator") || same_text(file, "NVTX range") ||
         same_text(file, "annotation")))
        return format_string("the %s %s", file,
                             page ? function : abridged(function, LONGEST_NAME).text);
    // The file of a notebook's cell is named by a hash.
    if (function && glob_matches("*/ipykernel_*/*.py", file))
        return format_string("line %llu of a cell, in %s",
                             (unsigned long long)fact_count(row, "line"),
                             short_name(function).text);
    file = page ? file : file_name(file);
    if (!function)
        return fact(row, "line")
                   ? format_string("%s:%llu", file, (unsigned long long)fact_count(row, "line"))
                   : format_string("%s, which has no symbols", file);
    Phrase brief = short_name(function);
    function = brief.text;
    return fact(row, "line") ? format_string("%s:%llu, in %s", file,
                                             (unsigned long long)fact_count(row, "line"), function)
                             : format_string("%s in %s", function, file);
}

char *shown_sites(const json_t *sites, size_t most, bool page, bool with_counts)
{
    Text text = {0};
    size_t count = json_array_size(sites);
    for (size_t i = 0; i < MIN(count, most); i++) {
        const json_t *site = json_array_get(sites, i);
        char *place = shown_site(site, page);
        text_add(&text, i ? "; " : "");
        if (with_counts)
            text_printf(&text, "%s in ", shown_count(fact_number(site, "count")).text);
        text_add(&text, fact_text_or(site, "call", "a call"));
        if (fact_is_true(site, "is_hidden"))
            text_add(&text,
                     fact(site, "file") ? ", which waits unasked," : ", which waits unasked");
        if (fact(site, "file"))
            text_printf(&text, " %s %s", starts_with(place, "the ") ? "in" : "at", place);
        if (fact(site, "via.file") && fact(site, "via.line"))
            text_printf(&text, " (from %s:%llu)", fact_text_or(site, "via.file", "?"),
                        (unsigned long long)fact_count(site, "via.line"));
        free(place);
    }
    if (count > most)
        text_printf(&text, "; and %zu more", count - most);
    return text_take(&text);
}

// ---- Causes

static const CauseWords causes[] = {
    {"unknown", "Not seen", "for a reason that the trace does not show", "not seen"},
    {"own-code", "Its own code", "while its own code runs on the CPU", "its own code"},
    {"framework", "Its libraries", "while its libraries run between launches", "its libraries"},
    {"cuda-calls", "In CUDA calls", "while the host is in CUDA calls", "CUDA calls"},
    {"data-loading", "Waiting for data", "waiting for data", "loading data"},
    {"compiling", "Compiling", "while kernels are compiled or loaded", "compiling"},
    {"garbage-collection", "Garbage collection", "during Python's garbage collection",
     "garbage collection"},
    {"gil", "Waiting for the GIL", "waiting for Python's GIL", "waiting for the GIL"},
    {"no-cpu", "Waiting for a CPU", "while its thread waits for a CPU", "waiting for a CPU"},
    {"io", "Files", "while files are read or written", "files"},
    {"communication", "Communication", "waiting for communication", "communication"},
    {"sleeping", "Sleeping", "while the program sleeps", "sleeping"},
    {"imports", "Imports", "during imports", "imports"},
    {"context", "cuInit and context", "while CUDA starts", "cuInit and context"},
    {"loading", "Loading", "while kernels and libraries are loaded", "loading kernels"},
};

const CauseWords *words_of_cause(const json_t *cause)
{
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (same_text(causes[i].id, fact_text(cause, "cause")))
            return &causes[i];
    return causes;
}

// NULL unless the cause is a framework that has a name.
static const char *framework_of(const json_t *summary, const json_t *cause)
{
    static const char *const names[][2] = {{"pytorch", "PyTorch"}, {"jax", "JAX"},
                                           {"cupy", "CuPy"},       {"numba", "numba"},
                                           {"triton", "Triton"},   {"python", "its libraries"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (same_text(names[i][0], fact_text(summary, "api")) &&
            same_text(fact_text(cause, "cause"), "framework"))
            return names[i][1];
    return NULL;
}

Phrase label_of_cause(const json_t *summary, const json_t *cause)
{
    const char *framework = framework_of(summary, cause);
    return framework ? phrase("Python and %s", framework)
                     : phrase("%s", words_of_cause(cause)->label);
}

Phrase activity_of_cause(const json_t *summary, const json_t *cause)
{
    const char *framework = framework_of(summary, cause);
    return framework ? phrase("while Python and %s run between launches", framework)
                     : phrase("%s", words_of_cause(cause)->activity);
}

double total_ns_of(const json_t *rows)
{
    double ns = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        ns += (double)fact_count(json_array_get(rows, i), "ns");
    return ns;
}

bool is_python_api(const json_t *summary)
{
    return fact_text(summary, "api") && !matches_word("runtime driver", fact_text(summary, "api"));
}
