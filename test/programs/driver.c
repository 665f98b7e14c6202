// Plays one scenario through the driver API.
#include "scenarios.h"

#define ROW(function, name, otherwise) {name, play_##function, otherwise},
#define NAME(function, name, otherwise) " " name

static const struct {
    const char *name;
    void (*play)(long count, long second);
    double second;
} scenarios[] = {SCENARIOS(ROW)};

int main(int argc, char **argv)
{
    (void)argc;
    char **arguments = read_options(argv);
    for (size_t i = 0; *arguments && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(*arguments, scenarios[i].name) != 0)
            continue;
        arguments++;
        long count = (long)next_number(&arguments, 100);
        scenarios[i].play(count, (long)next_number(&arguments, scenarios[i].second));
        printf("%s: done\n", scenarios[i].name);
        return 0;
    }
    usage("[--kernel NAME] [--kernel-us N] SCENARIO [COUNT [SECOND]], with one of" SCENARIOS(NAME));
}
