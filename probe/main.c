#include "cli/commands.h"
#include "harness/ipc_owner.h"
#include "protocol/protocol.h"
#include "worker/worker.h"

static ExitStatus print_information(const Options *options, Error *error)
{
    Text text = {0};
    if (options->help)
        write_help(&text, options->command);
    else
        text_add(&text, "cuprobe " CUPROBE_VERSION "\n");
    bool printed = print_out(&text, error);
    text_free(&text);
    return printed ? EXIT_DONE : EXIT_USAGE;
}

static ExitStatus run_command(Options *options, int argc, char **argv, Error *error)
{
    if (!parse_options(options, argc, argv, error))
        return EXIT_USAGE;
    if (options->help || options->version)
        return print_information(options, error);
    return check_outputs(options, error) ? options->command->run(options, error) : EXIT_USAGE;
}

int main(int argc, char **argv)
{
    uint64_t entered_ns = os_deadline_clock_ns();
    os_start();
    if (argc == 3 && same_text(argv[1], WORKER_FLAG))
        return worker_main(argv[2], entered_ns);
    if (argc == 3 && same_text(argv[1], EMPTY_LAUNCHES_FLAG))
        return launch_empty_kernels(argv[2]);
    if (argc == 4 && same_text(argv[1], IPC_OWNER_FLAG))
        return own_ipc_memory(argv[2], argv[3]);
    Options options;
    Error error = {""};
    ExitStatus status = run_command(&options, argc, argv, &error);
    if (status != EXIT_DONE && *error.message)
        complain(error.message);
    if (status != EXIT_DONE)
        withdraw_earlier_reports(&options, status, error.message);
    options_free(&options);
    return (int)status;
}
