// Measurement ids, and the patterns that select them.
#include "result/match.h"

#include <setjmp.h>

#include <cmocka.h>

static const char copy[] = "copy.h2d/api=driver/bytes=4/memory=pinned";

static void an_id_is_a_name_and_whole_parameters(void **state)
{
    (void)state;
    static const char *const invalid[] = {"",        "/a=b",   "a/", "a/b", "a/b=",  "a/=c",
                                          "a/b=c=d", "a//b=c", "A",  "a b", "a/b=*", "a/b=é"};
    assert_true(id_is_valid(copy) && id_is_valid("context.first_call"));
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_false(id_is_valid(invalid[i]));
    assert_true(id_is_valid(phrase("%0*d", LONGEST_ID, 0).text));
    assert_false(id_is_valid(phrase("%0*d", LONGEST_ID + 1, 0).text));
}

static void its_parts_are_found_by_their_whole_names(void **state)
{
    (void)state;
    assert_string_equal(id_name(copy).text, "copy.h2d");
    assert_string_equal(id_family(copy).text, "copy");
    assert_string_equal(id_get(copy, "memory").text, "pinned");
    assert_string_equal(id_get(copy, "mem").text, "");
    assert_true(id_is_of(copy, "copy.h2d") && !id_is_of(copy, "copy.h2"));
    assert_true(id_is(copy, "api", "driver") && !id_is(copy, "api", "drive"));
    assert_true(id_has(copy, "bytes") && !id_has(copy, "ytes"));
    assert_int_equal(id_number(copy, "nodes", 7), 7);
    assert_true(id_number("a/bytes=8589934592", "bytes", 0) == (uint64_t)1 << 33);
}

static void parameters_stay_in_alphabetical_order(void **state)
{
    (void)state;
    assert_string_equal(make_id("copy.h2d/memory=pinned/bytes=%d/api=driver", 4).text, copy);
    assert_string_equal(make_id("a/bytes=1/by=2/").text, "a/by=2/bytes=1");
    assert_string_equal(id_with("a/b=1/d=2", "c", "3").text, "a/b=1/c=3/d=2");
    assert_string_equal(id_with("a/b=1/d=2", "d", "3").text, "a/b=1/d=3");
    assert_string_equal(id_with("a/b=1/d=2", "b", NULL).text, "a/d=2");
    assert_string_equal(id_with("a", "b", NULL).text, "a");
    assert_string_equal(id_renamed("a/b=1", "c.d").text, "c.d/b=1");
    assert_string_equal(id_of_case("a/b=1/part=cpu/work=2").text, "a/b=1/work=2");
}

static void patterns_select_by_name_glob_and_parameter(void **state)
{
    (void)state;
    static const char *const selecting[] = {"all",
                                            "overview",
                                            "copy",
                                            "copy.h2d",
                                            "copy.?2?",
                                            "c*",
                                            "*pinned",
                                            copy,
                                            "copy/memory=pinned/api=driver",
                                            "all/bytes=*",
                                            "copy.h2d/memory=pinned/bytes=4/api=driver/"};
    static const char *const others[] = {"",
                                         "cop",
                                         "h2d",
                                         "copy.d2h",
                                         "copy/bytes=40",
                                         "copy/bytes",
                                         "copy/nodes=*",
                                         "copy.h2d/",
                                         "copy.h2d/api=driver/",
                                         "overview/api=runtime"};
    for (size_t i = 0; i < COUNT_OF(selecting); i++)
        if (!id_matches(copy, selecting[i]))
            fail_msg("'%s' does not select it", selecting[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (id_matches(copy, others[i]))
            fail_msg("'%s' selects it", others[i]);
    assert_false(id_matches("copy.h2d/api=driver/bytes=8/memory=pinned", "overview"));
    assert_true(id_matches_any(copy, &(Strings){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_is_a_name_and_whole_parameters),
        cmocka_unit_test(its_parts_are_found_by_their_whole_names),
        cmocka_unit_test(parameters_stay_in_alphabetical_order),
        cmocka_unit_test(patterns_select_by_name_glob_and_parameter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
