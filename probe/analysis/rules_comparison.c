// Rules about two results: `other` is the first of the comparison, and `result` a later one.
#include "analysis/findings.h"

#include "analysis/changes.h"
#include "analysis/ratio.h"
#include "analysis/slowdown.h"
#include "result/headline.h"

#include <math.h>

static bool differs(const Finding *finding, const char *path)
{
    return fact_differs(finding->other, finding->result, path);
}

static bool mixed_hardware(Finding *finding)
{
    bool gpu = differs(finding, "gpu.name");
    bool cpu = differs(finding, "host.cpu");
    return differs(finding, "platform") && (gpu || cpu) &&
           say(finding,
               "%s as well as the platform (%s against %s), so the platform alone cannot be "
               "blamed.",
               gpu && cpu ? "The GPU and the CPU differ"
               : gpu      ? "The GPU differs"
                          : "The CPU differs",
               fact_shown(finding->result->environment, "platform").text,
               fact_shown(finding->other->environment, "platform").text);
}

static bool is_slower_net_of_cpu(const Measurement *slower, const Measurement *quicker)
{
    if (ratio_of(slower, quicker).verdict != RATIO_SLOWER)
        return false;
    CpuRelation relation = fit_cpu_relation((const Measurement *[]){quicker, slower}, 2);
    Slowdown net = weigh_slowdown(quicker, slower, &relation, 1);
    return !(net.change <= fmax(net.slower, SAME_WITHIN - 1));
}

// Whether the figure is slower in `slower`, and the CPU's being so too explains that.
static bool is_slower_by_cpu(const Measurement *slower, const Measurement *quicker)
{
    return ratio_of(slower, quicker).verdict == RATIO_SLOWER &&
           cpu_factor(slower, quicker) > SLOWER_CPU && !is_slower_net_of_cpu(slower, quicker);
}

// The first figure of launches that is slower in one of the two results, as `is_slower` judges it.
static const Headline *find_slower_launch(const Finding *finding,
                                          bool (*is_slower)(const Measurement *,
                                                            const Measurement *))
{
    for (const Headline *headline = headlines; headline->id; headline++) {
        const Measurement *first = result_ok(finding->other, headline->id);
        const Measurement *own = result_ok(finding->result, headline->id);
        if (first && own && id_matches(headline->id, "launch") &&
            (is_slower(own, first) || is_slower(first, own)))
            return headline;
    }
    return NULL;
}

// One figure that the CPU explains says nothing of launches while another differs by more.
static bool cpu_explains(Finding *finding)
{
    const Headline *headline = find_slower_launch(finding, is_slower_by_cpu);
    if (!headline || find_slower_launch(finding, is_slower_net_of_cpu))
        return false;
    const Measurement *first = result_ok(finding->other, headline->id);
    const Measurement *own = result_ok(finding->result, headline->id);
    bool is_slower = own->figure.median > first->figure.median;
    double factor = cite(finding, headline->id) / first->figure.median;
    return say(
        finding,
        "Launches are %s slower in %s than in %s, and so is the CPU, by %s. That is enough to "
        "explain it.",
        format_whole_share((is_slower ? factor : 1 / factor) - 1).text,
        is_slower ? finding->name : finding->other_name,
        is_slower ? finding->other_name : finding->name,
        format_whole_share((is_slower ? cpu_factor(own, first) : cpu_factor(first, own)) - 1).text);
}

static bool driver_update(Finding *finding)
{
    if (!differs(finding, "driver.version") || differs(finding, "gpu.name") ||
        differs(finding, "host.cpu") || differs(finding, "platform") ||
        variables_differ(finding->other, finding->result))
        return false;
    double least = differs(finding, "host.name") ? HEALTHY_SPREAD : 1.05;
    const Headline *worst = NULL;
    for (const Headline *headline = headlines; headline->id; headline++) {
        Ratio ratio = ratio_of(result_ok(finding->result, headline->id),
                               result_ok(finding->other, headline->id));
        if (ratio.factor.low > least &&
            !is_slower_by_cpu(result_ok(finding->result, headline->id),
                              result_ok(finding->other, headline->id)) &&
            cite(finding, headline->id) > 0 && ratio.factor.median > finding->gain) {
            finding->gain = ratio.factor.median;
            worst = headline;
        }
    }
    return worst && say(finding,
                        "Driver %s is slower than %s on the same kind of machine. Most of all: %s, "
                        "%s against %s.",
                        fact_shown(finding->result->environment, "driver.version").text,
                        fact_shown(finding->other->environment, "driver.version").text,
                        worst->title, format_time(result_median(finding->result, worst->id)).text,
                        format_time(result_median(finding->other, worst->id)).text);
}

const Rule comparison_rules[] = {
    {"mixed-hardware", SEVERITY_WARNING, mixed_hardware, NULL,
     "Launch costs depend on the CPU and the GPU as much as on the platform.",
     "Boot one machine each way, and compare those results."},
    {"slower-cpu", SEVERITY_WARNING, cpu_explains, NULL,
     "A launch is mostly the CPU's work. Its speed differs between models, and on a shared host "
     "from one second to the next.",
     "Compare runs on one host, and repeat them when it is less busy."},
    {"slower-driver", SEVERITY_WARNING, driver_update, NULL,
     "The driver, unless something else in the environment changed with it.",
     "Go back to the earlier driver on the same host to make sure, and send NVIDIA both results."},
    {0},
};
