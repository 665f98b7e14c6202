// Completion for bash and zsh. Both get the same shell function, which lists what may follow a word
// by the tables of commands and options; templates/ has the rest.
#include "cli/commands.h"

#include "base/embedded.h"
#include "catalog/loop_ways.h"

#include <ctype.h>
#include <string.h>

// Frees the entries.
static void add_list(Text *out, const char *key, Strings *entries)
{
    if (entries->count > 0)
        text_printf(out, "    %s) printf '%%s\\n'", key);
    for (size_t i = 0; i < entries->count; i++)
        text_add_argument(out, entries->items[i]);
    text_add(out, entries->count > 0 ? " ;;\n" : "");
    strings_free(entries);
}

// With the start of its help, which is all that a menu has room for.
static void add_described(Strings *entries, const char *word, const char *help)
{
    strings_take(entries, format_string("%s:%.*s", word, (int)strcspn(help, ".:;"), help));
}

static void add_patterns(Strings *entries)
{
    strings_split(entries, "all overview", ' ');
    for (const Probe *const *probe = catalog; *probe; probe++) {
        strings_add_once(entries, id_family((*probe)->name).text);
        strings_add(entries, (*probe)->name);
    }
}

static void add_recordings(Strings *entries)
{
    for (const EmbeddedFile *file = embedded_references; file->name; file++)
        strings_add(entries,
                    phrase("%.*s", (int)(strlen(file->name) - strlen(".json")), file->name).text);
}

// From how the help spells a value: capitals name a kind, and other alternatives are literal.
static void add_values(Strings *entries, const char *spelling)
{
    Strings alternatives = {0};
    strings_split(&alternatives, spelling, '|');
    for (size_t i = 0; i < alternatives.count; i++)
        if (islower((unsigned char)*alternatives.items[i]))
            strings_add(entries, alternatives.items[i]);
    strings_free(&alternatives);
    if (strstr(spelling, "FILE") || strstr(spelling, "RESULT"))
        strings_add(entries, "<file>");
    else if (same_text(spelling, "DIR"))
        strings_add(entries, "<folder>");
    if (same_text(spelling, "RESULT"))
        add_recordings(entries);
    if (strstr(spelling, "PATTERN") && !strchr(spelling, '='))
        add_patterns(entries);
    for (size_t i = 0; same_text(spelling, "WAY") && i < WAY_COUNT; i++)
        strings_add(entries, loop_ways[i].name);
}

static void add_option_values(Text *out, const Option *option)
{
    Strings entries = {0};
    add_values(&entries, option->argument);
    for (size_t i = 0; same_text(option->name, "format") && formats[i]; i++)
        strings_add(&entries, formats[i]->name);
    if (entries.count == 0)
        strings_add(&entries, "<text>");
    Phrase letter = option->letter ? phrase("-%c | ", option->letter) : (Phrase){""};
    add_list(out, phrase("%s--%s", letter.text, option->name).text, &entries);
}

static void add_command(Text *out, const Command *command)
{
    Strings entries = {0};
    for (const Option *option = option_table; option->name; option++)
        if (option->group & (command->groups | FOR_ALL))
            add_described(&entries, phrase("--%s", option->name).text, option->help);
    add_list(out, phrase("'options %s'", command->name).text, &entries);
    add_values(&entries, command->operands);
    if (command->run == command_show || command->run == command_compare)
        add_recordings(&entries);
    for (const Command *other = commands + 1; command == commands && other->name; other++)
        add_described(&entries, other->name, other->summary);
    add_list(out, phrase("'operands %s'", command->name).text, &entries);
}

ExitStatus command_completion(Options *options, Error *error)
{
    const char *shell = options->operands.items[0];
    const EmbeddedFile *rest =
        embedded_find(embedded_templates, phrase("completion.%s", shell).text);
    if (!rest)
        return error_set(error, "there is completion for bash and zsh, and not for '%s'.", shell),
               EXIT_USAGE;
    Text script = {0};
    text_printf(&script,
                "%s# Made by `cuprobe completion %s`.\n\n_cuprobe_list() {\n    case $1 in\n",
                same_text(shell, "zsh") ? "#compdef cuprobe\n" : "", shell);
    for (const Command *command = commands; command->name; command++)
        add_command(&script, command);
    for (const Option *option = option_table; option->name; option++)
        if (option->argument)
            add_option_values(&script, option);
    text_printf(&script, "    esac\n}\n\n%s", rest->data);
    bool printed = print_out(&script, error);
    text_free(&script);
    return printed ? EXIT_DONE : EXIT_USAGE;
}
