/* OpenACC directives, on a GPU if there is one and else on the host. */
#include <openacc.h>

#include "tests/workloads/expect.h"

#define N 100000

static float data[N];

int main(void)
{
    const int enter_line = __LINE__ + 1;
#pragma acc enter data copyin(data)
    const int loop_line = __LINE__ + 2;
    for (int round = 0; round < 3; round++) {
#pragma acc parallel loop present(data) async(4)
        for (int i = 0; i < N; i++)
            data[i] += 2;
    }
#pragma acc wait
    const int update_line = __LINE__ + 1;
#pragma acc update self(data[:N / 2])
    const int exit_line = __LINE__ + 1;
#pragma acc exit data delete (data)
    REQUIRE(data[5] == 6);

    int on_host = acc_get_device_type() == acc_device_host;
    EXPECT("enter_data|%d|1;compute_construct|%d|3;update|%d|1;exit_data|%d|1",
           "SELECT kind, line, count(end_ns) FROM acc_events WHERE parent_id ISNULL "
           "AND kind NOT GLOB 'device_*' AND file LIKE '%%/acc_events.c' GROUP BY 1, 2 ORDER BY 2",
           enter_line, loop_line, update_line, exit_line);
    EXPECT("parallel|main|%d",
           "SELECT DISTINCT construct, function, on_host FROM acc_events "
           "WHERE kind = 'compute_construct'",
           on_host);
    if (on_host)
        return 0;
    EXPECT("3|compute_construct|%d|%d|4",
           "SELECT count(*), c.kind, c.line, k.line, c.queue FROM kernels k "
           "JOIN acc_events e ON e.event_id = k.acc_event_id "
           "JOIN acc_events c ON c.event_id = e.construct_id",
           loop_line, loop_line);
    EXPECT(
        "HtoD|%d|enter_data|%d|%d;DtoH|%d|update|%d|%d",
        "SELECT direction, t.bytes, e.kind, e.bytes, e.line FROM transfers t "
        "JOIN acc_events e ON e.event_id = t.acc_event_id WHERE t.bytes > 1000 ORDER BY t.start_ns",
        4 * N, 4 * N, enter_line, 2 * N, 2 * N, update_line);
    return 0;
}
