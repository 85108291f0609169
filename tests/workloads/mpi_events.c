/* MPI traffic of every kind that the probe records. Needs three ranks. */
#include <mpi.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

#define WORLD MPI_COMM_WORLD
#define MANY 40 /* requests: more than the probe keeps on its stack */
#define MESSAGES "SELECT rank, direction, peer, bytes FROM mpi_messages WHERE tag = "
#define WITH_CALL "FROM mpi_messages JOIN mpi_calls c USING (call_id) WHERE "

static int rank;
static int data[1024];

static void blocking(void)
{
    int line = 0;
    MPI_Status status;
    if (rank == 0) {
        AT(line, MPI_Send(data, 10, MPI_INT, 2, 1, WORLD));
        MPI_Send(data, 1, MPI_INT, MPI_PROC_NULL, 2, WORLD);
        MPI_Recv(data, 1, MPI_INT, MPI_PROC_NULL, 2, WORLD, MPI_STATUS_IGNORE);
        EXPECT("MPI_Send|%d|blocking",
               "SELECT name, line, function " WITH_CALL "tag = 1 AND c.rank = 0", line);
        EXPECT("0|send|2|40;2|recv|0|40", MESSAGES "1 ORDER BY rank");
        EXPECT("", MESSAGES "2");
    } else if (rank == 2) {
        MPI_Recv(data, 1024, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        REQUIRE(status.MPI_SOURCE == 0 && status.MPI_TAG == 1);
    }
    MPI_Barrier(WORLD);
    int got = -1;
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % 3, 3, &got, 1, MPI_INT, (rank + 2) % 3, 3, WORLD,
                 MPI_STATUS_IGNORE);
    REQUIRE(got == (rank + 2) % 3);
    EXPECT("%d|recv|%d|4;%d|send|%d|4", MESSAGES "3 AND rank = %d ORDER BY direction", rank, got,
           rank, (rank + 1) % 3, rank);
}

static void post_many(MPI_Request *requests, int tag)
{
    for (int i = 0; i < MANY; i++) {
        if (rank == 0)
            MPI_Isend(data, i, MPI_INT, 1, tag, WORLD, &requests[i]);
        else
            MPI_Irecv(data + 64, 64, MPI_INT, rank == 1 ? 0 : MPI_PROC_NULL, tag, WORLD,
                      &requests[i]);
    }
}

/* Each way to complete requests gets a tag of its own, from 10 on. */
static void completions(void)
{
    static const char *const names[] = {"Wait", "Waitall", "Waitany", "Waitsome",
                                        "Test", "Testall", "Testany", "Testsome"};
    MPI_Request requests[MANY];
    int indices[MANY];
    for (int way = 0; way < 8; way++) {
        post_many(requests, 10 + way);
        for (int left = MANY, done = 1; left > 0; left -= done) {
            switch (way) {
            case 0:
                MPI_Wait(&requests[left - 1], MPI_STATUS_IGNORE);
                break;
            case 1:
                MPI_Waitall(done = MANY, requests, MPI_STATUSES_IGNORE);
                break;
            case 2:
                MPI_Waitany(MANY, requests, indices, MPI_STATUS_IGNORE);
                break;
            case 3:
                MPI_Waitsome(MANY, requests, &done, indices, MPI_STATUSES_IGNORE);
                break;
            case 4:
                MPI_Test(&requests[left - 1], &done, MPI_STATUS_IGNORE);
                break;
            case 5:
                MPI_Testall(MANY, requests, &done, MPI_STATUSES_IGNORE);
                done *= MANY;
                break;
            case 6:
                MPI_Testany(MANY, requests, indices, &done, MPI_STATUS_IGNORE);
                break;
            default:
                MPI_Testsome(MANY, requests, &done, indices, MPI_STATUSES_IGNORE);
            }
        }
        if (rank == 0)
            EXPECT("0|MPI_Isend|%d|%d;1|MPI_%s|%d|%d",
                   "SELECT c.rank, name, count(completion_call_id), sum(bytes) " WITH_CALL
                   "tag = %d GROUP BY 1, 2",
                   MANY, 2 * MANY * (MANY - 1), names[way], MANY, 2 * MANY * (MANY - 1), 10 + way);
    }
}

static void unusual_requests(void)
{
    MPI_Request request;
    MPI_Message message;
    int found = 0;
    if (rank == 0)
        MPI_Send_init(data, 2, MPI_INT, 1, 30, WORLD, &request);
    else
        MPI_Recv_init(data, 8, MPI_INT, rank == 1 ? 0 : MPI_PROC_NULL, 30, WORLD, &request);
    for (int i = 0; i < 3; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);

    MPI_Irecv(data, 1, MPI_INT, MPI_ANY_SOURCE, 31, WORLD, &request);
    for (int i = 0; i < 1000; i++)
        MPI_Iprobe(MPI_ANY_SOURCE, 31, WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    if (rank == 2)
        MPI_Ssend(data, 3, MPI_INT, 0, 32, WORLD);
    if (rank == 0) {
        MPI_Mprobe(MPI_ANY_SOURCE, 32, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(data, 8, MPI_INT, &message, MPI_STATUS_IGNORE);
        EXPECT("0|3|24;1|3|24",
               "SELECT rank, count(*), sum(bytes) FROM mpi_messages WHERE tag = 30 GROUP BY 1");
        EXPECT("", MESSAGES "31");
        /* Each row but a rank's last one stands for a tenth of a second. */
        EXPECT("3000|1", "SELECT sum(calls), count(*) <= 3 + sum(end_ns - start_ns) / 1e8 "
                         "FROM mpi_calls WHERE name = 'MPI_Iprobe'");
        EXPECT("0|recv|2|12;2|send|0|12", MESSAGES "32 ORDER BY rank");
    }
}

static void communicators(void)
{
    MPI_Comm reversed;
    MPI_Comm twin;
    MPI_Datatype every_other;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Comm_dup(reversed, &twin);
    MPI_Type_vector(5, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    if (rank == 2) { /* which is 0 in both */
        MPI_Send(data, 2, every_other, 2, 40, reversed);
        MPI_Send(data, 1, MPI_INT, 2, 41, twin);
    } else if (rank == 0) {
        MPI_Recv(data, 64, MPI_INT, MPI_ANY_SOURCE, 40, reversed, MPI_STATUS_IGNORE);
        MPI_Recv(data, 64, MPI_INT, 0, 41, twin, MPI_STATUS_IGNORE);
        EXPECT("0|recv|2|40;2|send|0|40", MESSAGES "40 ORDER BY rank");
        EXPECT("2|2|1",
               "SELECT count(DISTINCT comm), count(DISTINCT comm || ' ' || tag), min(comm) > 0 "
               "FROM mpi_messages WHERE tag IN (40, 41)");
        EXPECT("0|2|0;1|2|0;2|2|28", "SELECT rank, root, bytes FROM mpi_collectives "
                                     "WHERE name = 'MPI_Bcast' ORDER BY rank");
    }
    MPI_Bcast(data, 7, MPI_INT, 0, reversed);
    MPI_Type_free(&every_other);
    MPI_Comm_free(&twin);
    MPI_Comm_free(&reversed);
}

static void collectives(void)
{
    const int counts[3] = {1, 2, 3};
    const int offsets[3] = {0, 1, 3};
    int sum = rank;
    MPI_Request request;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    REQUIRE(sum == 3);
    /* Arguments that count only on the root are left invalid elsewhere, as programs do. */
    MPI_Gatherv(rank == 1 ? MPI_IN_PLACE : data + 8, rank + 1,
                rank == 1 ? MPI_DATATYPE_NULL : MPI_INT, data, rank == 1 ? counts : NULL,
                rank == 1 ? offsets : NULL, rank == 1 ? MPI_INT : MPI_DATATYPE_NULL, 1, WORLD);
    MPI_Ialltoall(data, 2, MPI_INT, data + 8, 2, MPI_INT, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT("MPI_Allreduce||4|1;MPI_Gatherv|1|%d|1;MPI_Ialltoall||24|0",
           "SELECT name, root, bytes, call_id = completion_call_id FROM mpi_collectives WHERE rank "
           "= %d "
           "AND name IN ('MPI_Allreduce', 'MPI_Gatherv', 'MPI_Ialltoall') ORDER BY 1",
           4 * (rank + 1), rank);
}

/* Ranks 0 and 1 first use the two duplicates in opposite orders. */
static void late_communicators(void)
{
    MPI_Comm twins[2];
    MPI_Comm ring;
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        MPI_Comm_idup(WORLD, &twins[i], &requests[i]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; rank == 0 && i < 2; i++)
        MPI_Isend(data, 1, MPI_INT, 1, 42 + i, twins[i], &requests[i]);
    for (int i = 1; rank == 1 && i >= 0; i--)
        MPI_Irecv(data + i, 1, MPI_INT, 0, 42 + i, twins[i], &requests[i]);
    for (int found = rank != 1; !found;)
        MPI_Request_get_status(requests[0], &found, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Request_free(&requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){1}, 0, &ring);
    MPI_Neighbor_alltoall(data, 5, MPI_INT, data + 16, 5, MPI_INT, ring);
    if (rank == 0) {
        EXPECT("2|1;2|1", "SELECT count(*), count(DISTINCT comm) FROM mpi_messages "
                          "WHERE tag IN (42, 43) GROUP BY tag");
        EXPECT("3|120",
               "SELECT count(*), sum(bytes) FROM mpi_collectives WHERE name LIKE '%%Neighbor%%'");
    }
}

static void windows_and_files(void)
{
    MPI_Win window;
    MPI_File file;
    int *exposed;
    MPI_Win_allocate(64, sizeof rank, MPI_INFO_NULL, WORLD, &exposed, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, (rank + 1) % 3, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    REQUIRE(*exposed == (rank + 2) % 3);
    MPI_Win_free(&window);
    /* Beyond 4 GiB, to show that offsets travel whole. The file is sparse. */
    MPI_Offset offset = ((MPI_Offset)1 << 32) + 4 * (MPI_Offset)rank;
    MPI_Offset size;
    MPI_File_open(WORLD, "scratch", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, offset, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_File_get_size(file, &size);
    REQUIRE(size > offset);
    MPI_File_close(&file);
    EXPECT("MPI_Win_allocate;MPI_Win_fence;MPI_Put;MPI_Win_fence;MPI_Win_free;MPI_File_open;"
           "MPI_File_write_at_all;MPI_File_sync;MPI_File_close",
           "SELECT name FROM mpi_calls WHERE rank = %d AND function = 'windows_and_files' ORDER BY "
           "start_ns",
           rank);
}

static void failure(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int result = MPI_Send(data, 1, MPI_INT, 99, 50, WORLD);
    REQUIRE(result != MPI_SUCCESS);
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++) { /* the second is too long for its receive */
        MPI_Irecv(data + 8 * i, 1, MPI_INT, rank, 51 + i, WORLD, &requests[i]);
        MPI_Send(data + 32, 1 + i, MPI_INT, rank, 51 + i, WORLD);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Irecv(data, 1, MPI_INT, (rank + 2) % 3, 53, WORLD, &requests[0]);
    MPI_Send(data + 32, 2, MPI_INT, (rank + 1) % 3, 53, WORLD);
    REQUIRE(MPI_Wait(&requests[0], MPI_STATUS_IGNORE) != MPI_SUCCESS);
    EXPECT("0", "SELECT count(*) FROM mpi_pending WHERE rank = %d", rank);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm unset = 0;
    REQUIRE(MPI_Bcast(data, 1, MPI_INT, 0, unset) != MPI_SUCCESS);
    EXPECT("1", "SELECT count(*) FROM mpi_calls WHERE result AND name = 'MPI_Bcast' AND rank = %d",
           rank);
    EXPECT("%d|recv|%d|4", MESSAGES "51 AND direction = 'recv' AND rank = %d", rank, rank, rank);
    EXPECT("%d|0",
           "SELECT result, (SELECT count(*) FROM mpi_messages WHERE tag = 50) FROM mpi_calls "
           "WHERE result AND name = 'MPI_Send' AND rank = %d",
           result, rank);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    if (argc > 1) { /* the status to abort with */
        if (rank == 1)
            MPI_Abort(WORLD, (int)strtol(argv[1], NULL, 10));
        MPI_Barrier(WORLD);
    }
    blocking();
    completions();
    unusual_requests();
    communicators();
    collectives();
    late_communicators();
    windows_and_files();
    failure();
    EXPECT("%d|3|1|0", "SELECT pid, world_size, complete, dropped FROM processes WHERE rank = %d",
           (int)getpid(), rank);
    EXPECT("MPI_Finalize;MPI_Init",
           "SELECT name FROM mpi_calls WHERE rank = %d AND function = 'main' ORDER BY 1", rank);
    MPI_Finalize();
    return 0;
}
