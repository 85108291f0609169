/* Which line gets the work of a framework's own thread. The records are made up. Their functions
 * have the names that recordings of PyTorch and JAX show. */
#include "tests/unit/made_spool.h"
#include "tests/unit/unit.h"

#define MAIN 1
#define WORKER 2
#define OTHER 3

#define FORWARD(name) "torch::autograd::VariableType::(anonymous namespace)::" name
#define NODE(name) \
    "torch::autograd::generated::" name "::apply", "torch::autograd::Engine::thread_main"
#define IN_BACKWARD \
    "at::_ops::ones_like::call", "backward /site-packages/torch/autograd/__init__.py 9"
#define LINE(number) "step /made/up.py " #number

#define CALL(spool, thread, time, ...) call(spool, thread, time, MADE_STACK(spool, __VA_ARGS__))

static void call(struct made_spool *spool, uint32_t thread, int64_t time, uint64_t stack)
{
    const uint64_t name = made_name(spool, "cudaLaunchKernel");
    MADE(spool, thread, RECORD_CUDA_ENTER, cuda_enter_record, .time = time, .name = name,
         .stack = stack, .correlation = (uint32_t)time);
    MADE(spool, thread, RECORD_CUDA_EXIT, cuda_exit_record, time + 1, (uint32_t)time, 0);
    MADE(spool, 9, RECORD_KERNEL, kernel_record, {time + 2, time + 3, 0, 7, (uint32_t)time, 0},
         {.name = name});
}

static void start(struct made_spool *spool)
{
    made_start(spool);
    spool->header.identity.pid = MAIN;
    made_renew_header(spool);
}

/* Checks the line and the label of each kernel of the worker. */
static void check(struct made_spool *spool, const char *expected)
{
    made_import(spool);
    assert_string_equal(made_query(spool, "SELECT k.line, k.label FROM kernels k JOIN cuda_calls c "
                                          "USING (call_id) WHERE thread = 2 ORDER BY c.start_ns"),
                        expected);
    made_clear(spool);
}

TEST(a_worker_gets_the_line_at_which_its_caller_waits)
{
    struct made_spool spool;
    start(&spool);
    CALL(&spool, WORKER, 20, NODE("MmBackward0")); /* read before its caller */
    CALL(&spool, WORKER, 50, NODE("MmBackward0"));
    MADE(&spool, WORKER, RECORD_HOST_SAMPLE, host_sample_record, .time = 55, .cpu_ns = 1,
         .stack = MADE_STACK(&spool, NODE("MmBackward0")));
    CALL(&spool, MAIN, 10, IN_BACKWARD, LINE(5), LINE(1));
    CALL(&spool, MAIN, 30, LINE(6));
    CALL(&spool, MAIN, 40, IN_BACKWARD, LINE(7), LINE(1));
    made_import(&spool);
    assert_string_equal(made_query(&spool, "SELECT line, label FROM kernels ORDER BY start_ns"),
                        "5|aten::ones_like;5|MmBackward0;6|;7|aten::ones_like;7|MmBackward0");
    assert_string_equal(made_query(&spool, "SELECT f.line FROM host_samples JOIN frames f "
                                           "USING (stack_id) WHERE is_user ORDER BY depth"),
                        "7;1");
    made_clear(&spool);
}

TEST(a_caller_that_was_last_seen_elsewhere_is_not_blamed)
{
    struct made_spool spool;
    start(&spool);
    CALL(&spool, MAIN, 10, IN_BACKWARD, LINE(5));
    CALL(&spool, MAIN, 20, LINE(6));
    CALL(&spool, WORKER, 30, NODE("MmBackward0"));
    CALL(&spool, MAIN, 40, IN_BACKWARD, LINE(5));
    MADE(&spool, MAIN, RECORD_HOST_SAMPLE, host_sample_record, .time = 45, .cpu_ns = 1,
         .stack = MADE_STACK(&spool, LINE(6)));
    CALL(&spool, WORKER, 50, NODE("MmBackward0"));
    CALL(&spool, MAIN, 60, "backward /made/up.py 3", LINE(5)); /* a function of the user's */
    CALL(&spool, WORKER, 70, NODE("MmBackward0"));
    check(&spool, "|MmBackward0;|MmBackward0;|MmBackward0");
}

TEST(of_two_callers_none_is_blamed_and_one_that_has_ended_does_not_count)
{
    struct made_spool spool;
    start(&spool);
    CALL(&spool, MAIN, 10, IN_BACKWARD, LINE(5));
    CALL(&spool, OTHER, 20, IN_BACKWARD, LINE(8));
    CALL(&spool, WORKER, 30, NODE("MmBackward0"));
    CALL(&spool, OTHER, 40, IN_BACKWARD, LINE(8));
    CALL(&spool, MAIN, 50, LINE(6));
    CALL(&spool, WORKER, 60, NODE("MmBackward0"));
    check(&spool, "|MmBackward0;|MmBackward0");
}

TEST(a_pause_of_the_recording_ends_the_evidence)
{
    struct made_spool spool;
    start(&spool);
    CALL(&spool, MAIN, 5, FORWARD("mm"), LINE(2));
    CALL(&spool, MAIN, 10, IN_BACKWARD, LINE(5));
    CALL(&spool, WORKER, 20, NODE("MmBackward0"));
    MADE(&spool, MAIN, RECORD_WINDOW, window_record, .time = 30);
    MADE(&spool, MAIN, RECORD_WINDOW, window_record, .time = 40, .is_open = true);
    CALL(&spool, WORKER, 50, NODE("MmBackward0"));
    check(&spool, "5|MmBackward0;|MmBackward0");
}

TEST(a_worker_keeps_a_line_of_its_own_and_other_threads_get_none)
{
    struct made_spool spool;
    start(&spool);
    CALL(&spool, MAIN, 10, IN_BACKWARD, LINE(5));
    CALL(&spool, WORKER, 20, LINE(2), "torch::autograd::Engine::thread_main");
    CALL(&spool, WORKER, 30, "pin_memory_loop");
    CALL(&spool, WORKER, 40, "xla::Autotuner::GetTunedConfig");
    CALL(&spool, MAIN, 50, "backend_compile_and_load /site-packages/jax/_src/compiler.py 9",
         LINE(7));
    CALL(&spool, WORKER, 60, "xla::Autotuner::GetTunedConfig");
    check(&spool, "2|;|;|;7|");
}

TEST(a_node_gets_the_forward_line_if_only_one_line_calls_its_operator)
{
    struct made_spool spool;
    start(&spool);
    CALL(&spool, MAIN, 10, FORWARD("max_pool2d_with_indices"), LINE(2), LINE(11));
    CALL(&spool, MAIN, 14, FORWARD("max_pool2d_with_indices"), LINE(2), LINE(12));
    CALL(&spool, MAIN, 18, FORWARD("nll_loss_forward"), LINE(3));
    CALL(&spool, MAIN, 22, FORWARD("relu"), LINE(2));
    CALL(&spool, MAIN, 26, FORWARD("relu_"), LINE(3));
    CALL(&spool, MAIN, 30, FORWARD("norm"), LINE(2));
    CALL(&spool, MAIN, 34, FORWARD("norm_rare_overload"), LINE(3));
    CALL(&spool, MAIN, 38, FORWARD("mul_Tensor"), LINE(2));
    MADE(&spool, MAIN, RECORD_HOST_SAMPLE, host_sample_record, .time = 40, .cpu_ns = 1,
         .stack = MADE_STACK(&spool, FORWARD("select_int"), LINE(2)));
    CALL(&spool, WORKER, 42, NODE("NllLossBackward0")); /* without a caller */
    CALL(&spool, MAIN, 50, IN_BACKWARD, LINE(5));
    CALL(&spool, WORKER, 54, FORWARD("max_pool2d_with_indices_backward"),
         NODE("MaxPool2DWithIndicesBackward0"));
    CALL(&spool, WORKER, 58, NODE("ReluBackward0"));
    CALL(&spool, WORKER, 62, NODE("NormBackward1"));
    CALL(&spool, WORKER, 66, FORWARD("mul_Tensor"), NODE("MulBackward0"));
    CALL(&spool, WORKER, 70, NODE("SelectBackward0"));
    check(&spool, "3|NllLossBackward0;2|MaxPool2DWithIndicesBackward0;5|ReluBackward0;"
                  "5|NormBackward1;5|MulBackward0;5|SelectBackward0");
}

#define QUEUE "xla::UnboundedAsyncWorkRunner::Execute"
#define DOWNLOAD "xla::RawBuffer::CopyRawDeviceToHost", QUEUE
#define IN_FETCH "ArrayImpl.copy_to_host_async /site-packages/jax/_src/array.py 9"
#define SAMPLE(spool, at, ...)                                                           \
    MADE(spool, MAIN, RECORD_HOST_SAMPLE, host_sample_record, .time = (at), .cpu_ns = 1, \
         .stack = MADE_STACK(spool, __VA_ARGS__))

TEST(one_sample_shows_which_line_queues_the_work_after_a_call)
{
    struct made_spool spool;
    start(&spool);
    CALL(&spool, MAIN, 10, LINE(5));
    CALL(&spool, WORKER, 20, DOWNLOAD);
    CALL(&spool, MAIN, 30, LINE(5));
    SAMPLE(&spool, 35, IN_FETCH, LINE(6));
    CALL(&spool, WORKER, 40, DOWNLOAD);
    CALL(&spool, WORKER, 45, "xla::RawBuffer::CopyRawHostToDevice", QUEUE);
    CALL(&spool, MAIN, 50, LINE(8)); /* no sample follows this one */
    CALL(&spool, WORKER, 60, DOWNLOAD);
    CALL(&spool, MAIN, 70, LINE(9));
    SAMPLE(&spool, 73, IN_FETCH, LINE(10));
    SAMPLE(&spool, 76, IN_FETCH, LINE(11));
    CALL(&spool, WORKER, 80, DOWNLOAD);
    check(&spool, "6|;6|;8|;|;|");
}

TEST(a_queued_upload_is_an_argument_of_the_next_call)
{
    struct made_spool spool;
    start(&spool);
    CALL(&spool, MAIN, 1, "backend_compile /site-packages/jax/_src/compiler.py 9", LINE(2));
    CALL(&spool, OTHER, 5, "xla::Autotuner::GetTunedConfig"); /* it only borrows that line */
    CALL(&spool, MAIN, 10, LINE(5));
    CALL(&spool, WORKER, 20, QUEUE);
    CALL(&spool, MAIN, 30, LINE(7));
    CALL(&spool, WORKER, 40, QUEUE);
    check(&spool, "7|;|");
}

SUITE(handoffs, CASE(a_worker_gets_the_line_at_which_its_caller_waits),
      CASE(a_caller_that_was_last_seen_elsewhere_is_not_blamed),
      CASE(of_two_callers_none_is_blamed_and_one_that_has_ended_does_not_count),
      CASE(a_pause_of_the_recording_ends_the_evidence),
      CASE(a_worker_keeps_a_line_of_its_own_and_other_threads_get_none),
      CASE(a_node_gets_the_forward_line_if_only_one_line_calls_its_operator),
      CASE(one_sample_shows_which_line_queues_the_work_after_a_call),
      CASE(a_queued_upload_is_an_argument_of_the_next_call));
