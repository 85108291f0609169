#include "tests/unit/unit.h"
#include "tools/base/texts.h"
#include "tools/import/symbols/demangle.h"

TEST(symbols_become_short_names)
{
    static const char *const cases[][2] = {
        {"f", "f"},
        {"main$_omp_fn$0", "main$_omp_fn$0"},
        {"step$_omp_fn$0$lto_priv$1", "step$_omp_fn$0"},
        {"_Z4stepPfi", "step"},
        {"_ZN7physics5scaleIfEEvPT_S1_", "physics::scale<float>"},
        {"_ZN12_GLOBAL__N_14fillEPf", "(anonymous namespace)::fill"},
        {"_Z5applyIZ4mainEUliE_EjT_", "apply<main::{lambda(int)#1}>"},
        {"_ZNK4Grid4sizeEv", "Grid::size"},
        {"_ZN4GridclEi", "Grid::operator()"},
        {"_ZN8__main__4stepB2v1B8cw51cXTLE5ArrayIfLi2E1C7mutable7alignedE", "step"},
        {"_ZN6solver4stepB2v1B8cw51cXTLEf", "solver::step"},
        {"_Znot mangled", "_Znot mangled"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = demangle(cases[i][0]);
        g_autofree char *brief = name_without_signature(name);
        assert_string_equal(brief, cases[i][1]);
    }
}

TEST(long_template_arguments_are_left_out)
{
    static const char *const cases[][2] = {
        {"scale<pair<int, float> >", "scale<pair<int, float> >"},
        {"fill<iterator<pointer<float, tag<device, default_policy>, long> >, 256>",
         "fill<iterator<pointer<...> >, 256>"},
        {"at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl<Functor<float> > >",
         "at::native::elementwise_kernel<...>"},
        {"fw::launch_through_local_memory<fw::Driver<main::{lambda(int)#2}> >",
         "fw::launch_through_local_memory<... main::lambda#2>"},
        {"ops::elementwise_kernel<128, ops::add<float>(ops::Iter&) const::{lambda()#3}::operator()"
         "() const::{lambda(float, float)#12}, ops::other()::{lambda()#4}>",
         "ops::elementwise_kernel<... add<float>::lambda#3.12>"},
        {"Kokkos::Impl::launch<Kokkos::Impl::ParallelFor<step<double>(Kokkos::View<double*>, int)::"
         "{lambda(int, int)#1}, Kokkos::RangePolicy<Kokkos::Cuda>, Kokkos::Cuda> >",
         "Kokkos::Impl::launch<... step<double>::lambda(int, int)#1>"},
        {"Kokkos::Impl::launch<Kokkos::Impl::ParallelFor<md::Force<Kokkos::Cuda>, "
         "Kokkos::RangePolicy"
         "<Kokkos::Rank<2u, (Kokkos::Iterate)0>, long, (anonymous namespace)::Half>, Other> >",
         "Kokkos::Impl::launch<... Force<Kokkos::Cuda>, Half>"},
        {"cub::reduce<cub::policy_hub<float, unsigned int, cuda::std::__4::plus<float> "
         ">::Policy1000, "
         "thrust::device_ptr<float const>, Square, Square>",
         "cub::reduce<... Square>"},
        {"cub::a_kernel_without_any_type_of_the_user<cub::policy<float, std::less<int>, true>, "
         "256ul>",
         "cub::a_kernel_without_any_type_of_the_user<...>"},
        {"each<main::{lambda(int)#1}>", "each<main::{lambda(int)#1}>"},
        {"a_name_that_is_far_too_long_and_has_brackets_that_do_not_fit<)>::{lambda(#",
         "a_name_that_is_far_too_long_and_has_brackets_that_do_not_fit<...>::{lambda(#"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *brief = name_in_brief(cases[i][0]);
        assert_string_equal(brief, cases[i][1]);
    }
}

TEST(a_path_with_a_base_goes_by_its_text)
{
    static const char *const cases[][3] = {
        {"a.c", "/src/", "/src/a.c"},
        {"./../lib//a.c", "/proc/self/cwd", "/proc/self/lib/a.c"},
        {"/x/../../a.c", "/src", "/a.c"},
        {"..", "/src", "/"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = absolute_path(cases[i][0], cases[i][1]);
        assert_string_equal(path, cases[i][2]);
    }
}

TEST(the_parent_of_a_link_is_that_of_its_target)
{
    g_autofree char *path = absolute_path("/proc/self/root/../new", NULL);
    assert_string_equal(path, "/new");
}

SUITE(names, CASE(symbols_become_short_names), CASE(long_template_arguments_are_left_out),
      CASE(a_path_with_a_base_goes_by_its_text), CASE(the_parent_of_a_link_is_that_of_its_target));
