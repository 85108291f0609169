/* Asks the CUDA driver about functions, graphs and faults. */
#include <dlfcn.h>

#include "libtrace/format/libraries.h"
#include "libtrace/probes/memory/probe.h"

#define GRAPH_DEPTH_MAX 16

typedef CUresult name_query(const char **name, void *function);
typedef CUresult parameter_query(void *function, size_t index, size_t *offset, size_t *size);

static struct {
    __typeof__(cuFuncGetModule) *module_of;
    __typeof__(cuKernelGetFunction) *function_of;
    __typeof__(cuGraphGetNodes) *nodes_of;
    __typeof__(cuGraphNodeGetType) *type_of;
    __typeof__(cuGraphKernelNodeGetParams) *kernel_of;
    __typeof__(cuGraphChildGraphNodeGetGraph) *child_of;
    __typeof__(cuStreamQuery) *query;
    parameter_query *function_parameter, *kernel_parameter; /* from CUDA 12.4 on */
    name_query *function_name, *kernel_name;                /* from 12.3 on */
} driver;

static bool load_driver(void)
{
    static const struct symbol symbols[] = {{"cuStreamQuery", &driver.query},
                                            {"cuFuncGetModule", &driver.module_of},
                                            {"cuKernelGetFunction", &driver.function_of},
                                            {"cuGraphGetNodes", &driver.nodes_of},
                                            {"cuGraphNodeGetType", &driver.type_of},
                                            {"cuGraphKernelNodeGetParams_v2", &driver.kernel_of},
                                            {"cuGraphChildGraphNodeGetGraph", &driver.child_of},
                                            {"cuFuncGetName", &driver.function_name},
                                            {"cuKernelGetName", &driver.kernel_name},
                                            {"cuFuncGetParamInfo", &driver.function_parameter},
                                            {"cuKernelGetParamInfo", &driver.kernel_parameter}};
    void *library = driver.child_of ? NULL : dlopen(CUDA_DRIVER_SONAME, RTLD_LAZY | RTLD_NOLOAD);
    if (library)
        symbols_load(library, symbols, sizeof symbols / sizeof *symbols);
    return driver.child_of;
}

/* The CUDA runtime passes a CUkernel in place of a CUfunction. Asking for its function loads the
 * module, which the launch would do next anyway. */
void modules_add(struct modules *modules, CUfunction handle)
{
    CUmodule module;
    CUfunction function;
    if (!load_driver() || (driver.module_of(&module, handle) != CUDA_SUCCESS &&
                           (driver.function_of(&function, (CUkernel)handle) != CUDA_SUCCESS ||
                            driver.module_of(&module, function) != CUDA_SUCCESS)))
        return;
    if (!modules_have(modules, module) && modules->count < MODULES_MAX)
        modules->all[modules->count++] = module;
}

static bool add_graph(struct modules *modules, CUgraph graph, int depth)
{
    size_t count = 0;
    bool ok = depth <= GRAPH_DEPTH_MAX && driver.nodes_of(graph, NULL, &count) == CUDA_SUCCESS;
    CUgraphNode *nodes = ok ? calloc(count + 1, sizeof(CUgraphNode)) : NULL;
    ok = nodes && (!count || driver.nodes_of(graph, nodes, &count) == CUDA_SUCCESS);
    for (size_t i = 0; ok && i < count; i++) {
        CUgraphNodeType type;
        CUDA_KERNEL_NODE_PARAMS kernel;
        CUgraph child;
        ok = driver.type_of(nodes[i], &type) == CUDA_SUCCESS &&
             type <= CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
        if (ok && type == CU_GRAPH_NODE_TYPE_KERNEL &&
            (ok = driver.kernel_of(nodes[i], &kernel) == CUDA_SUCCESS))
            modules_add(modules, kernel.func ? kernel.func : (CUfunction)kernel.kern);
        else if (ok && type == CU_GRAPH_NODE_TYPE_GRAPH)
            ok = driver.child_of(nodes[i], &child) == CUDA_SUCCESS &&
                 add_graph(modules, child, depth + 1);
    }
    free(nodes);
    return ok;
}

bool modules_add_graph(struct modules *modules, CUgraph graph)
{
    return load_driver() && add_graph(modules, graph, 0);
}

const char *driver_function_name(CUfunction handle)
{
    const char *name = NULL;
    return load_driver() && driver.kernel_name &&
                   (driver.function_name(&name, handle) == CUDA_SUCCESS ||
                    driver.kernel_name(&name, handle) == CUDA_SUCCESS)
               ? name
               : NULL;
}

size_t driver_parameter_size(CUfunction handle, size_t index)
{
    size_t offset;
    size_t size;
    return load_driver() && driver.kernel_parameter &&
                   (driver.function_parameter(handle, index, &offset, &size) == CUDA_SUCCESS ||
                    driver.kernel_parameter(handle, index, &offset, &size) == CUDA_SUCCESS)
               ? size
               : 0;
}

static _Thread_local bool is_checking_fault;

bool driver_is_fault(CUresult result)
{
    return result >= CUDA_ERROR_ILLEGAL_ADDRESS && result <= CUDA_ERROR_LAUNCH_FAILED;
}

/* The query does not clear the error, so the program still gets it from its next call. */
int driver_fault(void)
{
    is_checking_fault = true;
    CUresult result = load_driver() ? driver.query(NULL) : CUDA_SUCCESS;
    is_checking_fault = false;
    return driver_is_fault(result) ? (int)result : 0;
}

bool driver_is_checking_fault(void)
{
    return is_checking_fault;
}
