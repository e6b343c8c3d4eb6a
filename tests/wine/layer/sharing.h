/* cl_khr_d3d11_sharing, by copying. With the quirk `nv-names` it is cl_nv_d3d11_sharing.
 *
 *   step                      facts                       effects, beside those of fault_interrupt
 *   create, acquire, release  d3d_object_facts, and use   those of d3d_object_move
 *   free                      the same                    keep-reference
 *   luid                                                  other */
#pragma once

#include "d3d_object.h"
#include "external.h"

void install_d3d11(cl_icd_dispatch *table);
void *d3d11_function(const char *name); /* Or NULL. */
