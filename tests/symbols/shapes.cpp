/* Calls mark() from each kind of place where C++ compilers put a function's debug data. */
#include "shapes.h"

#include <algorithm>

namespace
{
INLINED void hidden()
{
    mark(); /* in (anonymous namespace)::hidden */
}
} // namespace

namespace solver
{
extern "C" INLINED void with_c_linkage()
{
    mark(); /* in with_c_linkage */
}

static INLINED void file_local()
{
    grid::from_header(); /* in solver::file_local */
}

template <typename T> struct Field {
    INLINED void operator()() const
    {
        file_local(); /* in solver::Field<float>::operator() */
    }
    NOT_INLINED void update() const
    {
        (*this)(); /* in solver::Field<float>::update */
    }
};

NOT_INLINED void step(int count)
{
    struct Local {
        static NOT_INLINED void run()
        {
            hidden(); /* in solver::step*::Local::run */
        }
    };
    auto called = []() NOT_INLINED {
        with_c_linkage(); /* in solver::step*::operator() */
    };
    const int items[] = {count};
    std::for_each(items, items + 1, [](int) {
        mark(); /* in solver::step*::operator() */
    });
    Local::run();            /* in solver::step */
    called();                /* in solver::step */
    Field<float>().update(); /* in solver::step */
    grid::from_other_unit(); /* in solver::step */
}

NOT_INLINED __attribute__((cold)) void complain()
{
    mark(); /* in solver::complain */
}

NOT_INLINED void with_cold_part(int count)
{
    mark(); /* in solver::with_cold_part */
    if (count > 1) {
        complain();   /* in solver::with_cold_part */
        file_local(); /* in solver::with_cold_part */
        complain();   /* in solver::with_cold_part */
    }
    mark(); /* in solver::with_cold_part */
}

NOT_INLINED void outlined()
{
#ifdef _OPENMP
#pragma omp parallel num_threads(1)
#endif
    {
        grid::from_header(); /* in solver::outlined */
    }
}
} // namespace solver

int main(int argc, char **)
{
    solver::step(argc);           /* in main */
    solver::with_cold_part(argc); /* in main */
    solver::outlined();           /* in main */
    return 0;
}
