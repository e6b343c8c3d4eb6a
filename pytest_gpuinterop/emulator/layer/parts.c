/* The parts of the layer, each above the ones before it. */
#include "layer.h"

void install_all(cl_icd_dispatch *table)
{
    install_platform(table);
    install_contexts(table);
    install_creation(table);
    install_objects(table);
    install_external_memory(table);
    install_handover(table);
    install_events(table);
    install_kernels(table);
    install_commands(table);
    install_waits(table);
    if (has_quirk("nvidia"))
        install_waiting_buffers(table);
    if (has_quirk("other-vendor-first"))
        install_other_vendor(table);
}
