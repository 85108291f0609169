/* Threads that reuse each other's request handles, and an error handler that throws. Needs two
 * ranks. */
#define OMPI_SKIP_MPICXX
#include <mpi.h>
#include <thread>
#include <vector>

#include "tests/workloads/expect.h"

static const int THREADS = 3, MESSAGES = 100;

static void trade(int rank, int tag, MPI_Comm comm)
{
    int data[THREADS];
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Request request;
        if (rank == 0)
            MPI_Isend(data, tag + 1, MPI_INT, 1, tag, comm, &request);
        else
            MPI_Irecv(data, THREADS, MPI_INT, 0, MPI_ANY_TAG, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void throw_code(MPI_Comm *, int *code, ...)
{
    throw *code;
}

static void survive_an_exception()
{
    struct guard {
        bool &ran;
        ~guard()
        {
            ran = true;
        }
    };
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throw_code, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    bool destructor_ran = false;
    try {
        [[maybe_unused]] guard unwound{destructor_ran};
        MPI_Send(&handler, 1, MPI_BYTE, 99, 0, MPI_COMM_WORLD);
        REQUIRE(false);
    } catch (int) {
        REQUIRE(destructor_ran);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int provided, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    REQUIRE(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::vector<std::thread> threads;
    for (int tag = 0; tag < THREADS; tag++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        threads.emplace_back(trade, rank, tag, comm);
    }
    for (std::thread &thread : threads)
        thread.join();
    survive_an_exception();
    EXPECT("200|1|4;200|1|8;200|1|12", "SELECT count(*), count(DISTINCT comm), max(bytes) "
                                       "FROM mpi_messages GROUP BY tag ORDER BY tag");
    EXPECT("MPI_Barrier|0;MPI_Send|1", "SELECT DISTINCT name, result <> 0 FROM mpi_calls "
                                       "WHERE function = 'survive_an_exception' ORDER BY 1");
    MPI_Finalize();
    return 0;
}
