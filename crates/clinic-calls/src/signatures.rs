//! The signatures of OpenCL's functions, with the specification's names.

/// Gives the macro `$then` one entry for each function: its name, the name and the
/// [kind](crate::Kind) of each parameter, and its [role](crate::Role).
#[macro_export]
macro_rules! with_signatures {
    ($then:ident) => { $then! {
        clGetPlatformIDs(num_entries: Number, platforms: NewHandles(Platform), num_platforms: Pointer) => Lists;
        clGetPlatformInfo(platform: OptionalHandle(Platform), param_name: Query(PLATFORM_INFO), param_value_size: Number,
            param_value: Answer, param_value_size_ret: Pointer) => Asks;
        clGetDeviceIDs(platform: OptionalHandle(Platform), device_type: Flags(DEVICE_TYPES), num_entries: Number,
            devices: NewHandles(Device), num_devices: Pointer) => Lists;
        clGetDeviceInfo(device: Handle(Device), param_name: Query(DEVICE_INFO), param_value_size: Number,
            param_value: Answer, param_value_size_ret: Pointer) => Asks;
        clGetDeviceAndHostTimer(device: Handle(Device), device_timestamp: Required, host_timestamp: Required) => Asks;
        clGetHostTimer(device: Handle(Device), host_timestamp: Required) => Asks;
        clCreateSubDevices(in_device: Handle(Device), properties: Required, num_devices: Number,
            out_devices: NewHandles(Device), num_devices_ret: Pointer) => Lists;
        clRetainDevice(device: Handle(Device)) => Retains;
        clReleaseDevice(device: Handle(Device)) => Releases;
        clGetExtensionFunctionAddress(func_name: Text) => HasNoStatus;
        clGetExtensionFunctionAddressForPlatform(platform: Handle(Platform), func_name: Text) => HasNoStatus;

        clCreateContext(properties: AddressProperties(CONTEXT_PROPERTIES), num_devices: Number,
            devices: SomeHandles(Device), pfn_notify: Pointer, user_data: Pointer, errcode_ret: Status) => Creates(Context);
        clCreateContextFromType(properties: AddressProperties(CONTEXT_PROPERTIES), device_type: Flags(DEVICE_TYPES),
            pfn_notify: Pointer, user_data: Pointer, errcode_ret: Status) => Creates(Context);
        clRetainContext(context: Handle(Context)) => Retains;
        clReleaseContext(context: Handle(Context)) => Releases;
        clGetContextInfo(context: Handle(Context), param_name: Query(CONTEXT_INFO), param_value_size: Number,
            param_value: Answer, param_value_size_ret: Pointer) => Asks;
        clSetContextDestructorCallback(context: Handle(Context), pfn_notify: Required, user_data: Pointer) => Other;

        clCreateCommandQueue(context: Handle(Context), device: Handle(Device), properties: Flags(QUEUE_FLAGS),
            errcode_ret: Status) => Creates(Queue);
        clCreateCommandQueueWithProperties(context: Handle(Context), device: Handle(Device),
            properties: Properties(QUEUE_PROPERTIES), errcode_ret: Status) => Creates(Queue);
        clSetDefaultDeviceCommandQueue(context: Handle(Context), device: Handle(Device),
            command_queue: Handle(Queue)) => Other;
        clSetCommandQueueProperty(command_queue: Handle(Queue), properties: Flags(QUEUE_FLAGS), enable: Boolean,
            old_properties: Pointer) => Other;
        clRetainCommandQueue(command_queue: Handle(Queue)) => Retains;
        clReleaseCommandQueue(command_queue: Handle(Queue)) => Releases;
        clGetCommandQueueInfo(command_queue: Handle(Queue), param_name: Query(QUEUE_INFO), param_value_size: Number,
            param_value: Answer, param_value_size_ret: Pointer) => Asks;
        clFlush(command_queue: Handle(Queue)) => Other;
        clFinish(command_queue: Handle(Queue)) => Finishes;

        clCreateBuffer(context: Handle(Context), flags: Flags(MEMORY_FLAGS), size: Number, host_ptr: Pointer,
            errcode_ret: Status) => Creates(Buffer);
        clCreateBufferWithProperties(context: Handle(Context), properties: Properties(NO_NAMES), flags: Flags(MEMORY_FLAGS),
            size: Number, host_ptr: Pointer, errcode_ret: Status) => Creates(Buffer);
        clCreateSubBuffer(buffer: Handle(Buffer), flags: Flags(MEMORY_FLAGS), buffer_create_type: Constant(REGION_TYPES),
            buffer_create_info: Region, errcode_ret: Status) => Creates(Buffer);
        clCreateImage(context: Handle(Context), flags: Flags(MEMORY_FLAGS), image_format: Format, image_desc: Description,
            host_ptr: Pointer, errcode_ret: Status) => Creates(Image);
        clCreateImageWithProperties(context: Handle(Context), properties: Properties(NO_NAMES), flags: Flags(MEMORY_FLAGS),
            image_format: Format, image_desc: Description, host_ptr: Pointer, errcode_ret: Status) => Creates(Image);
        clCreateImage2D(context: Handle(Context), flags: Flags(MEMORY_FLAGS), image_format: Format, image_width: Number,
            image_height: Number, image_row_pitch: Number, host_ptr: Pointer, errcode_ret: Status) => Creates(Image);
        clCreateImage3D(context: Handle(Context), flags: Flags(MEMORY_FLAGS), image_format: Format, image_width: Number,
            image_height: Number, image_depth: Number, image_row_pitch: Number, image_slice_pitch: Number,
            host_ptr: Pointer, errcode_ret: Status) => Creates(Image);
        clCreatePipe(context: Handle(Context), flags: Flags(MEMORY_FLAGS), pipe_packet_size: Number,
            pipe_max_packets: Number, properties: Pointer, errcode_ret: Status) => Creates(Pipe);
        clGetSupportedImageFormats(context: Handle(Context), flags: Flags(MEMORY_FLAGS), image_type: Constant(IMAGE_TYPES),
            num_entries: Number, image_formats: Pointer, num_image_formats: Pointer) => Asks;
        clRetainMemObject(memobj: Handle(Memory)) => Retains;
        clReleaseMemObject(memobj: Handle(Memory)) => Releases;
        clGetMemObjectInfo(memobj: Handle(Memory), param_name: Query(MEMORY_INFO), param_value_size: Number,
            param_value: Answer, param_value_size_ret: Pointer) => Asks;
        clGetImageInfo(image: Handle(Image), param_name: Query(IMAGE_INFO), param_value_size: Number, param_value: Answer,
            param_value_size_ret: Pointer) => Asks;
        clGetPipeInfo(pipe: Handle(Pipe), param_name: Query(PIPE_INFO), param_value_size: Number, param_value: Answer,
            param_value_size_ret: Pointer) => Asks;
        clSetMemObjectDestructorCallback(memobj: Handle(Memory), pfn_notify: Required, user_data: Pointer) => Other;
        clSVMAlloc(context: Handle(Context), flags: Flags(MEMORY_FLAGS), size: Number, alignment: Number) => Allocates;
        clSVMFree(context: Handle(Context), svm_pointer: Pointer) => HasNoStatus;

        clCreateSampler(context: Handle(Context), normalized_coords: Boolean, addressing_mode: Constant(ADDRESSING_MODES),
            filter_mode: Constant(FILTER_MODES), errcode_ret: Status) => Creates(Sampler);
        clCreateSamplerWithProperties(context: Handle(Context), sampler_properties: Properties(SAMPLER_PROPERTIES),
            errcode_ret: Status) => Creates(Sampler);
        clRetainSampler(sampler: Handle(Sampler)) => Retains;
        clReleaseSampler(sampler: Handle(Sampler)) => Releases;
        clGetSamplerInfo(sampler: Handle(Sampler), param_name: Query(SAMPLER_INFO), param_value_size: Number,
            param_value: Answer, param_value_size_ret: Pointer) => Asks;

        clCreateProgramWithSource(context: Handle(Context), count: Number, strings: Required, lengths: Pointer,
            errcode_ret: Status) => Creates(Program);
        clCreateProgramWithIL(context: Handle(Context), il: Required, length: Number,
            errcode_ret: Status) => Creates(Program);
        clCreateProgramWithBinary(context: Handle(Context), num_devices: Number, device_list: SomeHandles(Device),
            lengths: Required, binaries: Required, binary_status: Pointer, errcode_ret: Status) => Creates(Program);
        clCreateProgramWithBuiltInKernels(context: Handle(Context), num_devices: Number, device_list: SomeHandles(Device),
            kernel_names: Text, errcode_ret: Status) => Creates(Program);
        clRetainProgram(program: Handle(Program)) => Retains;
        clReleaseProgram(program: Handle(Program)) => Releases;
        clSetProgramReleaseCallback(program: Handle(Program), pfn_notify: Required, user_data: Pointer) => Other;
        clSetProgramSpecializationConstant(program: Handle(Program), spec_id: Number, spec_size: Number,
            spec_value: Required) => Other;
        clBuildProgram(program: Handle(Program), num_devices: Number, device_list: Handles(Device), options: OptionalText,
            pfn_notify: Pointer, user_data: Pointer) => Other;
        clCompileProgram(program: Handle(Program), num_devices: Number, device_list: Handles(Device), options: OptionalText,
            num_input_headers: Number, input_headers: Handles(Program), header_include_names: Pointer, pfn_notify: Pointer,
            user_data: Pointer) => Other;
        clLinkProgram(context: Handle(Context), num_devices: Number, device_list: Handles(Device), options: OptionalText,
            num_input_programs: Number, input_programs: SomeHandles(Program), pfn_notify: Pointer, user_data: Pointer,
            errcode_ret: Status) => Creates(Program);
        clUnloadPlatformCompiler(platform: Handle(Platform)) => Other;
        clGetProgramInfo(program: Handle(Program), param_name: Query(PROGRAM_INFO), param_value_size: Number,
            param_value: Answer, param_value_size_ret: Pointer) => Asks;
        clGetProgramBuildInfo(program: Handle(Program), device: Handle(Device), param_name: Query(BUILD_INFO),
            param_value_size: Number, param_value: Answer, param_value_size_ret: Pointer) => Asks;

        clCreateKernel(program: Handle(Program), kernel_name: Text, errcode_ret: Status) => Creates(Kernel);
        clCreateKernelsInProgram(program: Handle(Program), num_kernels: Number, kernels: NewHandles(Kernel),
            num_kernels_ret: Pointer) => Lists;
        clCloneKernel(source_kernel: Handle(Kernel), errcode_ret: Status) => Creates(Kernel);
        clRetainKernel(kernel: Handle(Kernel)) => Retains;
        clReleaseKernel(kernel: Handle(Kernel)) => Releases;
        clSetKernelArg(kernel: Handle(Kernel), arg_index: Number, arg_size: Number, arg_value: Bytes) => Other;
        clSetKernelArgSVMPointer(kernel: Handle(Kernel), arg_index: Number, arg_value: Pointer) => Other;
        clSetKernelExecInfo(kernel: Handle(Kernel), param_name: Constant(EXECUTION_INFO), param_value_size: Number,
            param_value: Required) => Other;
        clGetKernelInfo(kernel: Handle(Kernel), param_name: Query(KERNEL_INFO), param_value_size: Number,
            param_value: Answer, param_value_size_ret: Pointer) => Asks;
        clGetKernelArgInfo(kernel: Handle(Kernel), arg_index: Number, param_name: Query(ARGUMENT_INFO),
            param_value_size: Number, param_value: Answer, param_value_size_ret: Pointer) => Asks;
        clGetKernelWorkGroupInfo(kernel: Handle(Kernel), device: OptionalHandle(Device), param_name: Query(WORK_GROUP_INFO),
            param_value_size: Number, param_value: Answer, param_value_size_ret: Pointer) => Asks;
        clGetKernelSubGroupInfo(kernel: Handle(Kernel), device: OptionalHandle(Device), param_name: Query(SUB_GROUP_INFO),
            input_value_size: Number, input_value: Pointer, param_value_size: Number, param_value: Answer,
            param_value_size_ret: Pointer) => Asks;
        clGetKernelSubGroupInfoKHR(kernel: Handle(Kernel), device: OptionalHandle(Device),
            param_name: Query(SUB_GROUP_INFO), input_value_size: Number, input_value: Pointer, param_value_size: Number,
            param_value: Answer, param_value_size_ret: Pointer) => Asks;

        clEnqueueNDRangeKernel(command_queue: Handle(Queue), kernel: Handle(Kernel), work_dim: Number,
            global_work_offset: Sizes, global_work_size: Sizes, local_work_size: Sizes, num_events_in_wait_list: Number,
            event_wait_list: WaitList, event: NewEvent) => Launches;
        clEnqueueTask(command_queue: Handle(Queue), kernel: Handle(Kernel), num_events_in_wait_list: Number,
            event_wait_list: WaitList, event: NewEvent) => Launches;
        clEnqueueNativeKernel(command_queue: Handle(Queue), user_func: Required, args: Pointer, cb_args: Number,
            num_mem_objects: Number, mem_list: Handles(Buffer), args_mem_loc: Pointer, num_events_in_wait_list: Number,
            event_wait_list: WaitList, event: NewEvent) => Enqueues;

        clEnqueueReadBuffer(command_queue: Handle(Queue), buffer: Handle(Buffer), blocking_read: Blocking, offset: Number,
            size: Number, ptr: Required, num_events_in_wait_list: Number, event_wait_list: WaitList,
            event: NewEvent) => Reads;
        clEnqueueWriteBuffer(command_queue: Handle(Queue), buffer: Handle(Buffer), blocking_write: Blocking, offset: Number,
            size: Number, ptr: Required, num_events_in_wait_list: Number, event_wait_list: WaitList,
            event: NewEvent) => Enqueues;
        clEnqueueReadBufferRect(command_queue: Handle(Queue), buffer: Handle(Buffer), blocking_read: Blocking,
            buffer_origin: Triple, host_origin: Triple, region: Triple, buffer_row_pitch: Number,
            buffer_slice_pitch: Number, host_row_pitch: Number, host_slice_pitch: Number, ptr: Required,
            num_events_in_wait_list: Number, event_wait_list: WaitList, event: NewEvent) => Reads;
        clEnqueueWriteBufferRect(command_queue: Handle(Queue), buffer: Handle(Buffer), blocking_write: Blocking,
            buffer_origin: Triple, host_origin: Triple, region: Triple, buffer_row_pitch: Number,
            buffer_slice_pitch: Number, host_row_pitch: Number, host_slice_pitch: Number, ptr: Required,
            num_events_in_wait_list: Number, event_wait_list: WaitList, event: NewEvent) => Enqueues;
        clEnqueueCopyBuffer(command_queue: Handle(Queue), src_buffer: Handle(Buffer), dst_buffer: Handle(Buffer),
            src_offset: Number, dst_offset: Number, size: Number, num_events_in_wait_list: Number,
            event_wait_list: WaitList, event: NewEvent) => Enqueues;
        clEnqueueCopyBufferRect(command_queue: Handle(Queue), src_buffer: Handle(Buffer), dst_buffer: Handle(Buffer),
            src_origin: Triple, dst_origin: Triple, region: Triple, src_row_pitch: Number, src_slice_pitch: Number,
            dst_row_pitch: Number, dst_slice_pitch: Number, num_events_in_wait_list: Number, event_wait_list: WaitList,
            event: NewEvent) => Enqueues;
        clEnqueueFillBuffer(command_queue: Handle(Queue), buffer: Handle(Buffer), pattern: Required, pattern_size: Number,
            offset: Number, size: Number, num_events_in_wait_list: Number, event_wait_list: WaitList,
            event: NewEvent) => Enqueues;
        clEnqueueMapBuffer(command_queue: Handle(Queue), buffer: Handle(Buffer), blocking_map: Blocking,
            map_flags: Flags(MAP_FLAGS), offset: Number, size: Number, num_events_in_wait_list: Number,
            event_wait_list: WaitList, event: NewEvent, errcode_ret: Status) => Reads;
        clEnqueueReadImage(command_queue: Handle(Queue), image: Handle(Image), blocking_read: Blocking, origin: Triple,
            region: Triple, row_pitch: Number, slice_pitch: Number, ptr: Required, num_events_in_wait_list: Number,
            event_wait_list: WaitList, event: NewEvent) => Reads;
        clEnqueueWriteImage(command_queue: Handle(Queue), image: Handle(Image), blocking_write: Blocking, origin: Triple,
            region: Triple, input_row_pitch: Number, input_slice_pitch: Number, ptr: Required,
            num_events_in_wait_list: Number, event_wait_list: WaitList, event: NewEvent) => Enqueues;
        clEnqueueCopyImage(command_queue: Handle(Queue), src_image: Handle(Image), dst_image: Handle(Image),
            src_origin: Triple, dst_origin: Triple, region: Triple, num_events_in_wait_list: Number,
            event_wait_list: WaitList, event: NewEvent) => Enqueues;
        clEnqueueFillImage(command_queue: Handle(Queue), image: Handle(Image), fill_color: Required, origin: Triple,
            region: Triple, num_events_in_wait_list: Number, event_wait_list: WaitList, event: NewEvent) => Enqueues;
        clEnqueueCopyImageToBuffer(command_queue: Handle(Queue), src_image: Handle(Image), dst_buffer: Handle(Buffer),
            src_origin: Triple, region: Triple, dst_offset: Number, num_events_in_wait_list: Number,
            event_wait_list: WaitList, event: NewEvent) => Enqueues;
        clEnqueueCopyBufferToImage(command_queue: Handle(Queue), src_buffer: Handle(Buffer), dst_image: Handle(Image),
            src_offset: Number, dst_origin: Triple, region: Triple, num_events_in_wait_list: Number,
            event_wait_list: WaitList, event: NewEvent) => Enqueues;
        clEnqueueMapImage(command_queue: Handle(Queue), image: Handle(Image), blocking_map: Blocking,
            map_flags: Flags(MAP_FLAGS), origin: Triple, region: Triple, image_row_pitch: Required,
            image_slice_pitch: Pointer, num_events_in_wait_list: Number, event_wait_list: WaitList, event: NewEvent,
            errcode_ret: Status) => Reads;
        clEnqueueUnmapMemObject(command_queue: Handle(Queue), memobj: Handle(Memory), mapped_ptr: Required,
            num_events_in_wait_list: Number, event_wait_list: WaitList, event: NewEvent) => Enqueues;
        clEnqueueMigrateMemObjects(command_queue: Handle(Queue), num_mem_objects: Number, mem_objects: SomeHandles(Memory),
            flags: Flags(MIGRATION_FLAGS), num_events_in_wait_list: Number, event_wait_list: WaitList,
            event: NewEvent) => Enqueues;
        clEnqueueSVMFree(command_queue: Handle(Queue), num_svm_pointers: Number, svm_pointers: Pointer,
            pfn_free_func: Pointer, user_data: Pointer, num_events_in_wait_list: Number, event_wait_list: WaitList,
            event: NewEvent) => Enqueues;
        clEnqueueSVMMemcpy(command_queue: Handle(Queue), blocking_copy: Blocking, dst_ptr: Required, src_ptr: Required,
            size: Number, num_events_in_wait_list: Number, event_wait_list: WaitList, event: NewEvent) => Reads;
        clEnqueueSVMMemFill(command_queue: Handle(Queue), svm_ptr: Required, pattern: Required, pattern_size: Number,
            size: Number, num_events_in_wait_list: Number, event_wait_list: WaitList, event: NewEvent) => Enqueues;
        clEnqueueSVMMap(command_queue: Handle(Queue), blocking_map: Blocking, map_flags: Flags(MAP_FLAGS),
            svm_ptr: Required, size: Number, num_events_in_wait_list: Number, event_wait_list: WaitList,
            event: NewEvent) => Reads;
        clEnqueueSVMUnmap(command_queue: Handle(Queue), svm_ptr: Required, num_events_in_wait_list: Number,
            event_wait_list: WaitList, event: NewEvent) => Enqueues;
        clEnqueueSVMMigrateMem(command_queue: Handle(Queue), num_svm_pointers: Number, svm_pointers: Required,
            sizes: Pointer, flags: Flags(MIGRATION_FLAGS), num_events_in_wait_list: Number, event_wait_list: WaitList,
            event: NewEvent) => Enqueues;

        clCreateUserEvent(context: Handle(Context), errcode_ret: Status) => Creates(Event);
        clSetUserEventStatus(event: Handle(Event), execution_status: Signed) => Other;
        clWaitForEvents(num_events: Number, event_list: SomeHandles(Event)) => Waits;
        clSetEventCallback(event: Handle(Event), command_exec_callback_type: Constant(CALLBACK_STATUSES),
            pfn_notify: Required, user_data: Pointer) => Other;
        clRetainEvent(event: Handle(Event)) => Retains;
        clReleaseEvent(event: Handle(Event)) => Releases;
        clGetEventInfo(event: Handle(Event), param_name: Query(EVENT_INFO), param_value_size: Number, param_value: Answer,
            param_value_size_ret: Pointer) => Asks;
        clGetEventProfilingInfo(event: Handle(Event), param_name: Query(PROFILING_INFO), param_value_size: Number,
            param_value: Answer, param_value_size_ret: Pointer) => Asks;
        clEnqueueMarkerWithWaitList(command_queue: Handle(Queue), num_events_in_wait_list: Number,
            event_wait_list: WaitList, event: NewEvent) => Enqueues;
        clEnqueueBarrierWithWaitList(command_queue: Handle(Queue), num_events_in_wait_list: Number,
            event_wait_list: WaitList, event: NewEvent) => Enqueues;
        clEnqueueMarker(command_queue: Handle(Queue), event: NewEvent) => Enqueues;
        clEnqueueBarrier(command_queue: Handle(Queue)) => Enqueues;
        clEnqueueWaitForEvents(command_queue: Handle(Queue), num_events: Number,
            event_list: SomeHandles(Event)) => Enqueues;

        clCreateFromGLBuffer(context: Handle(Context), flags: Flags(MEMORY_FLAGS), bufobj: Number,
            errcode_ret: Status) => Creates(Buffer);
        clCreateFromGLTexture(context: Handle(Context), flags: Flags(MEMORY_FLAGS), target: Number, miplevel: Signed,
            texture: Number, errcode_ret: Status) => Creates(Memory);
        clCreateFromGLRenderbuffer(context: Handle(Context), flags: Flags(MEMORY_FLAGS), renderbuffer: Number,
            errcode_ret: Status) => Creates(Image);
        clEnqueueAcquireGLObjects(command_queue: Handle(Queue), num_objects: Number, mem_objects: Handles(Memory),
            num_events_in_wait_list: Number, event_wait_list: WaitList, event: NewEvent) => Enqueues;
        clEnqueueReleaseGLObjects(command_queue: Handle(Queue), num_objects: Number, mem_objects: Handles(Memory),
            num_events_in_wait_list: Number, event_wait_list: WaitList, event: NewEvent) => Enqueues;
    }};
}
