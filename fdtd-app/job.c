#include "config.h"

#include "fdtd-app/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#if HAVE_MPI
#include <mpi.h>
#define WITH_MPI(call) call
#else
#define WITH_MPI(call) (void)0
#endif

struct job job_start(int *argc, char ***argv)
{
    struct job job = {.size = 1};
#if HAVE_MPI
    MPI_Comm host;
    MPI_Init(argc, argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, job.rank, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &job.local_rank);
    MPI_Comm_free(&host);
#else
    (void)argc;
    (void)argv;
#endif
    return job;
}

void job_end(void)
{
    WITH_MPI(MPI_Finalize());
}

void job_fail(const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "warptrace-fdtd: %s\n", text);
    exit(EXIT_FAILURE); /* the launcher ends the other ranks */
}

float *job_allocate(size_t floats)
{
    float *memory = calloc(floats, sizeof *memory);
    if (!memory)
        job_fail("the host has no %.1f GB free; lower --size or use more hosts",
                 (double)floats * 4e-9);
    return memory;
}

#if HAVE_MPI
static struct {
    int count;
    MPI_Request requests[2];
} sending[2];
#endif

void job_shift(int channel, float *const out[2], int to, float *const in[2], int from,
               size_t floats)
{
#if HAVE_MPI
    MPI_Request receiving[2];
    for (int i = 0; from != NO_RANK && i < 2; i++)
        MPI_Irecv(in[i], (int)floats, MPI_FLOAT, from, i, MPI_COMM_WORLD, &receiving[i]);
    for (int i = 0; to != NO_RANK && i < 2; i++)
        MPI_Isend(out[i], (int)floats, MPI_FLOAT, to, i, MPI_COMM_WORLD,
                  &sending[channel].requests[sending[channel].count++]);
    if (from != NO_RANK)
        MPI_Waitall(2, receiving, MPI_STATUSES_IGNORE);
#else
    (void)channel, (void)out, (void)to, (void)in, (void)from, (void)floats;
#endif
}

void job_finish_sending(int channel)
{
#if HAVE_MPI
    if (sending[channel].count)
        MPI_Waitall(sending[channel].count, sending[channel].requests, MPI_STATUSES_IGNORE);
    sending[channel].count = 0;
#else
    (void)channel;
#endif
}

void job_barrier(void)
{
    WITH_MPI(MPI_Barrier(MPI_COMM_WORLD));
}

uint64_t job_wrapping_sum(uint64_t value)
{
    WITH_MPI(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD));
    return value;
}

double job_sum(double value)
{
    WITH_MPI(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD));
    return value;
}

double job_max(double value)
{
    WITH_MPI(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD));
    return value;
}
