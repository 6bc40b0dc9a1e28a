//! The families of commands that are not replayed, each with its reason.

use crate::gl::Command;

const FOREIGN: &str =
    "it shares objects with another API or process, which a trace does not record";
const ADDRESSES: &str = "it takes GPU addresses, which differ from run to run";
const MONITORS: &str = "its counters are numbered by the recording's driver";
const RETIRED: &str = "no driver with EGL has it";
const VENDOR: &str =
    "it is for one vendor's driver, and glprof does not map its names or size its data";

/// Extensions without their `GL_`.
pub const FAMILIES: [(&str, &str); 5] = [
    (
        FOREIGN,
        "EXT_memory_object EXT_memory_object_fd EXT_memory_object_win32 EXT_semaphore \
         EXT_semaphore_fd EXT_semaphore_win32 EXT_win32_keyed_mutex EXT_external_buffer \
         EXT_x11_sync_object ARB_cl_event NV_vdpau_interop NV_vdpau_interop2 NV_draw_vulkan_image \
         NV_memory_attachment NV_memory_object_sparse NV_timeline_semaphore NV_video_capture \
         NV_present_video",
    ),
    (
        ADDRESSES,
        "NV_command_list NV_shader_buffer_load NV_vertex_buffer_unified_memory \
         NV_bindless_multi_draw_indirect NV_bindless_multi_draw_indirect_count",
    ),
    (
        MONITORS,
        "AMD_performance_monitor INTEL_performance_query NV_query_resource NV_query_resource_tag",
    ),
    (
        RETIRED,
        "APPLE_element_array APPLE_object_purgeable APPLE_vertex_program_evaluators \
         ARB_matrix_palette ARB_vertex_blend ATI_element_array ATI_map_object_buffer \
         ATI_vertex_array_object ATI_vertex_attrib_array_object EXT_coordinate_frame \
         EXT_cull_vertex EXT_vertex_shader EXT_vertex_weighting IBM_vertex_array_lists \
         INTEL_map_texture INTEL_parallel_arrays NV_evaluators NV_occlusion_query \
         OES_matrix_palette SGIS_texture4D SGIX_async SGIX_igloo_interface SGIX_instruments \
         SGIX_polynomial_ffd SUN_mesh_array SUN_triangle_list AMD_name_gen_delete",
    ),
    (
        VENDOR,
        "NV_path_rendering NV_gpu_multicast NVX_gpu_multicast2 NVX_linked_gpu_multicast \
         NVX_progress_fence NV_shading_rate_image NV_transform_feedback NV_vertex_program \
         AMD_framebuffer_sample_positions QCOM_extended_get QCOM_extended_get2 \
         QCOM_framebuffer_foveated QCOM_frame_extrapolation QCOM_motion_estimation \
         EXT_texture_storage_compression",
    ),
];

/// The reason, if every extension that has this command is in one of the families.
pub(super) fn reason(command: &Command) -> Option<String> {
    let mut found = None;
    for provider in command.providers() {
        let lists = |names: &str| names.split(' ').any(|name| name == &provider[3..]);
        let (reason, _) = FAMILIES.iter().find(|(_, names)| lists(names))?;
        found.get_or_insert_with(|| format!("{provider} is not supported: {reason}"));
    }
    found
}
