/* Drives CUPTI's continuous PC sampling for one context, and turns its data into records. */
#include <cupti_pcsampling.h>
#include <stdlib.h>
#include <string.h>

#include "libtrace/core/recorder.h"
#include "libtrace/format/libraries.h"
#include "libtrace/probes/cuda/cubins.h"
#include "libtrace/probes/cuda/pc_sampling.h"

#define PERIOD_LOG2 15 /* cycles */
#define HARDWARE_BUFFER_BYTES ((size_t)64 << 20)
#define SCRATCH_BYTES ((size_t)4 << 20)
#define DECODER_SLEEP_MS 20
#define PCS_MAX 8192 /* in one read */
#define READS_MAX 1024
#define COUNTERS_MAX 128
#define COUNTER_PREFIX "smsp__pcsamp_warps_issue_stalled_"
#define NOT_ISSUED_SUFFIX "_not_issued"
#define VERSION_WITH_LONGER_PCS 22 /* CUDA 12.4 */

#define SAMPLING_FUNCTIONS(X)              \
    X(GetVersion)                          \
    X(PCSamplingDisable)                   \
    X(PCSamplingEnable)                    \
    X(PCSamplingGetData)                   \
    X(PCSamplingGetNumStallReasons)        \
    X(PCSamplingGetStallReasons)           \
    X(PCSamplingSetConfigurationAttribute) \
    X(RegisterComputeCrcCallback)

static struct {
    SAMPLING_FUNCTIONS(CUPTI_MEMBER)
} api;

/* One of CUPTI's "stall reasons". Each real reason has two. */
struct counter {
    enum stall_reason reason;
    bool is_not_issued;
};

struct pc_buffer {
    CUpti_PCSamplingData data;
    CUpti_PCSamplingPCData pcs[PCS_MAX];
    CUpti_PCSamplingStallReason *counts;
};

struct pc_sampler {
    CUcontext context;
    uint32_t device;
    size_t counter_count;
    uint32_t indices[COUNTERS_MAX];
    struct counter counters[COUNTERS_MAX];
    struct pc_buffer staged; /* CUPTI's own threads fill it */
    struct pc_buffer read;

    struct pc_samples_record record; /* that is being filled */
    size_t count;
    struct pc_samples samples[RECORD_MAX_TAIL / sizeof(struct pc_samples)];
};

static void CUPTIAPI on_checksum(const void *image, size_t size, uint64_t *checksum)
{
    *checksum = cubin_hash(image, size);
}

/* CUPTI steps through our array of PCs by its own size of an element, whatever their `size` says.
 * With another size than ours, it would write through a pointer that is none. */
bool pc_sampler_load(void *cupti_library)
{
#define SAMPLING_SYMBOL(name) {"cupti" #name, &api.name},
    static const struct symbol symbols[] = {SAMPLING_FUNCTIONS(SAMPLING_SYMBOL)};
    const char *missing = symbols_load(cupti_library, symbols, sizeof symbols / sizeof *symbols);
    uint32_t version = 0;
    if (missing) {
        warptrace_warn(NOTE_KERNEL_SAMPLES_MISSING, PROBE,
                       "kernels are not sampled: this CUPTI has no %s", missing);
        return false;
    }
    api.GetVersion(&version);
    const bool is_older = version < VERSION_WITH_LONGER_PCS;
    if (is_older != (CUPTI_API_VERSION < VERSION_WITH_LONGER_PCS)) {
        warptrace_warn(NOTE_KERNEL_SAMPLES_MISSING, PROBE,
                       "kernels are not sampled: samples have a new format since CUDA 12.4, and "
                       "%s is older; use a newer CUDA for it, or `record --memory`",
                       is_older ? "the program's CUPTI" : "the CUDA of this warptrace build");
        return false;
    }
    api.RegisterComputeCrcCallback(on_checksum);
    return true;
}

static bool check(CUptiResult result, const char *doing)
{
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ||
        result == CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES)
        warptrace_warn(NOTE_KERNEL_SAMPLES_MISSING, PROBE,
                       "kernels are not sampled: this user may not read the GPU's counters; the "
                       "timeline is still recorded, and `record --memory` needs no counters");
    else if (result != CUPTI_SUCCESS)
        warptrace_warn(NOTE_KERNEL_SAMPLES_MISSING, PROBE,
                       "kernels are not sampled: CUPTI could not %s (%s); `record --memory` needs "
                       "no samples",
                       doing, cupti_reason(result));
    return result == CUPTI_SUCCESS;
}

/* `name` follows COUNTER_PREFIX. */
static struct counter counter_named(const char *name)
{
    const char *suffix = strstr(name, NOT_ISSUED_SUFFIX);
    const size_t length = suffix ? (size_t)(suffix - name) : strlen(name);
    struct counter counter = {STALL_OTHER, suffix != NULL};
    for (enum stall_reason reason = 0; reason < STALL_REASON_COUNT; reason++)
        if (strlen(stall_reason_name(reason)) == length &&
            strncmp(stall_reason_name(reason), name, length) == 0)
            counter.reason = reason;
    return counter;
}

static CUptiResult find_counters(struct pc_sampler *sampler)
{
    size_t count = 0;
    CUptiResult result =
        api.PCSamplingGetNumStallReasons(&(CUpti_PCSamplingGetNumStallReasonsParams){
            CUpti_PCSamplingGetNumStallReasonsParamsSize, NULL, sampler->context, &count});
    /* Where counters are forbidden, some drivers succeed here and offer nothing. */
    if (result != CUPTI_SUCCESS || count == 0 || count > COUNTERS_MAX)
        return result != CUPTI_SUCCESS ? result : CUPTI_ERROR_NOT_SUPPORTED;
    char(*texts)[CUPTI_STALL_REASON_STRING_SIZE] = calloc(count, sizeof *texts);
    if (!texts)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    char *names[COUNTERS_MAX];
    for (size_t i = 0; i < count; i++)
        names[i] = texts[i];
    result = api.PCSamplingGetStallReasons(
        &(CUpti_PCSamplingGetStallReasonsParams){CUpti_PCSamplingGetStallReasonsParamsSize, NULL,
                                                 sampler->context, count, sampler->indices, names});
    for (size_t i = 0; result == CUPTI_SUCCESS && i < count; i++) {
        if (strncmp(texts[i], COUNTER_PREFIX, strlen(COUNTER_PREFIX)) == 0) {
            sampler->indices[sampler->counter_count] = sampler->indices[i];
            sampler->counters[sampler->counter_count++] =
                counter_named(texts[i] + strlen(COUNTER_PREFIX));
        }
    }
    free(texts);
    return result;
}

static bool prepare_buffer(struct pc_buffer *buffer, size_t counter_count)
{
    buffer->data = (CUpti_PCSamplingData){
        .size = sizeof buffer->data, .collectNumPcs = PCS_MAX, .pPcData = buffer->pcs};
    buffer->counts = calloc(PCS_MAX * counter_count, sizeof *buffer->counts);
    for (size_t i = 0; buffer->counts && i < PCS_MAX; i++)
        buffer->pcs[i] = (CUpti_PCSamplingPCData){
            .size = sizeof *buffer->pcs, .stallReason = buffer->counts + i * counter_count};
    return buffer->counts != NULL;
}

static CUptiResult configure(struct pc_sampler *sampler)
{
    if (!prepare_buffer(&sampler->staged, COUNTERS_MAX) ||
        !prepare_buffer(&sampler->read, COUNTERS_MAX))
        return CUPTI_ERROR_OUT_OF_MEMORY;
#define ATTRIBUTE(type, member, ...)                                                              \
    {                                                                                             \
        CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##type, .attributeData.member = { __VA_ARGS__ } \
    }
    CUpti_PCSamplingConfigurationInfo attributes[] = {
        ATTRIBUTE(STALL_REASON, stallReasonData, sampler->counter_count, sampler->indices),
        ATTRIBUTE(SAMPLING_DATA_BUFFER, samplingDataBufferData, &sampler->staged.data),
        ATTRIBUTE(SAMPLING_PERIOD, samplingPeriodData, PERIOD_LOG2),
        ATTRIBUTE(SCRATCH_BUFFER_SIZE, scratchBufferSizeData, SCRATCH_BYTES),
        ATTRIBUTE(HARDWARE_BUFFER_SIZE, hardwareBufferSizeData, HARDWARE_BUFFER_BYTES),
        ATTRIBUTE(COLLECTION_MODE, collectionModeData,
                  CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS),
        ATTRIBUTE(WORKER_THREAD_PERIODIC_SLEEP_SPAN, workerThreadPeriodicSleepSpanData,
                  DECODER_SLEEP_MS)};
#undef ATTRIBUTE
    return api.PCSamplingSetConfigurationAttribute(&(CUpti_PCSamplingConfigurationInfoParams){
        CUpti_PCSamplingConfigurationInfoParamsSize, NULL, sampler->context,
        sizeof attributes / sizeof *attributes, attributes});
}

struct pc_sampler *pc_sampler_open(CUcontext context, uint32_t device)
{
    struct pc_sampler *sampler = calloc(1, sizeof *sampler);
    if (!check(sampler ? api.PCSamplingEnable(&(CUpti_PCSamplingEnableParams){
                             CUpti_PCSamplingEnableParamsSize, NULL, context})
                       : CUPTI_ERROR_OUT_OF_MEMORY,
               "start sampling") ||
        !sampler) {
        free(sampler);
        return NULL;
    }
    sampler->context = context;
    sampler->device = device;
    if (check(find_counters(sampler), "list the stall reasons") &&
        check(configure(sampler), "set up sampling"))
        return sampler;
    pc_sampler_close(sampler, false);
    return NULL; /* NOLINT(clang-analyzer-unix.Malloc): it stays if CUPTI still has it */
}

static void flush(struct pc_sampler *sampler)
{
    if (sampler->count)
        warptrace_emit(RECORD_PC_SAMPLES, &sampler->record, sizeof sampler->record,
                       sampler->samples, sampler->count * sizeof *sampler->samples);
    sampler->count = 0;
}

static void add_pc(struct pc_sampler *sampler, const CUpti_PCSamplingPCData *pc, uint32_t offset)
{
    struct pc_samples reasons[STALL_REASON_COUNT] = {{0}};
    for (size_t i = 0; i < pc->stallReasonCount && i < COUNTERS_MAX; i++) {
        for (size_t at = 0; at < sampler->counter_count; at++) {
            if (sampler->indices[at] == pc->stallReason[i].pcSamplingStallReasonIndex) {
                struct pc_samples *own = &reasons[sampler->counters[at].reason];
                *(sampler->counters[at].is_not_issued ? &own->not_issued : &own->samples) +=
                    pc->stallReason[i].samples;
                break;
            }
        }
    }
    for (enum stall_reason reason = 0; reason < STALL_REASON_COUNT; reason++) {
        if (sampler->count == sizeof sampler->samples / sizeof *sampler->samples)
            flush(sampler);
        if (reasons[reason].samples)
            sampler->samples[sampler->count++] = (struct pc_samples){
                offset, reason, reasons[reason].samples, reasons[reason].not_issued};
    }
}

static void note_losses(const CUpti_PCSamplingData *data)
{
    static bool is_noted;
    if (!is_noted && data->hardwareBufferFull)
        warptrace_note(NOTE_KERNEL_SAMPLES_MISSING, PROBE,
                       "some samples of kernels are lost: the host was too busy to fetch them");
    is_noted |= data->hardwareBufferFull;
}

/* The names belong to CUPTI, which shares each among the records of its function. */
static void emit_all(struct pc_sampler *sampler, const CUpti_PCSamplingData *data)
{
    const int64_t now = now_ns();
    struct code_place place = {0};
    for (size_t i = 0; i < data->totalNumPcs && i < PCS_MAX; i++) {
        const CUpti_PCSamplingPCData *pc = &data->pPcData[i];
        if (i == 0 || pc->cubinCrc != pc[-1].cubinCrc || pc->functionName != pc[-1].functionName) {
            place = cubin_emit(pc->cubinCrc, pc->functionName);
            if (place.cubin != sampler->record.cubin || place.function != sampler->record.function)
                flush(sampler);
            sampler->record = (struct pc_samples_record){now, place.cubin, place.function,
                                                         sampler->device, 1U << PERIOD_LOG2};
        }
        add_pc(sampler, pc, (uint32_t)(place.offset + pc->pcOffset));
    }
    flush(sampler);
}

bool pc_sampler_read(struct pc_sampler *sampler, bool keeps)
{
    CUpti_PCSamplingData *data = &sampler->read.data;
    for (int reads = 0; reads < READS_MAX; reads++) {
        data->totalNumPcs = data->remainingNumPcs = 0;
        const CUptiResult result = api.PCSamplingGetData(&(CUpti_PCSamplingGetDataParams){
            CUpti_PCSamplingGetDataParamsSize, NULL, sampler->context, data});
        note_losses(data);
        if (!data->hardwareBufferFull && !check(result, "fetch the samples"))
            return false;
        if (keeps)
            emit_all(sampler, data);
        if (!data->remainingNumPcs && !sampler->staged.data.remainingNumPcs &&
            !sampler->staged.data.totalNumPcs)
            break;
    }
    return true;
}

void pc_sampler_close(struct pc_sampler *sampler, bool keeps)
{
    const CUptiResult result = api.PCSamplingDisable(&(CUpti_PCSamplingDisableParams){
        CUpti_PCSamplingDisableParamsSize, NULL, sampler->context});
    if (result != CUPTI_SUCCESS)
        return; /* CUPTI may still write to the buffer */
    if (keeps)
        emit_all(sampler, &sampler->staged.data);
    free(sampler->staged.counts);
    free(sampler->read.counts);
    free(sampler);
}
