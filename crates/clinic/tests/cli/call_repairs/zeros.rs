//! New buffers get zeros, and lose no write to them.

use std::ops::Range;
use std::ptr::{null, null_mut};

use opencl3::command_queue::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CommandQueue};
use opencl3::event::{CL_COMPLETE, Event, create_user_event, set_user_event_status};
use opencl3::memory::*;
use opencl3::types::{
    CL_BLOCKING, CL_NON_BLOCKING, cl_command_queue, cl_event, cl_image_desc, cl_image_format,
};

use super::{Application, COUNT, notes};
use crate::harness::{application, assert_has, headlines};
use crate::loaders::loader;

static SEVENS: [u32; COUNT] = [7; COUNT];
const HALF: usize = COUNT / 2;

impl Application {
    /// It likely has the bytes of earlier buffers.
    pub(super) fn new_buffer(&self, flags: u64) -> Buffer<u32> {
        let earlier = [(); 8].map(|()| self.buffer_of(u32::MAX));
        earlier.iter().for_each(|buffer| drop(self.read(buffer)));
        drop(earlier);
        // SAFETY: there is no host pointer.
        unsafe { Buffer::create(&self.host.context, flags, COUNT, null_mut()).unwrap() }
    }

    fn add(&self, buffer: &Buffer<u32>, items: usize, after: &[&Event]) -> Event {
        let after = Vec::from_iter(after.iter().map(|event| event.get()));
        self.launch(&self.kernel("add", buffer), items, None, &after).unwrap()
    }

    /// After `add` has run on all of it, the buffer had sevens in `written` and zeros elsewhere.
    #[track_caller]
    fn assert_had(&self, buffer: &Buffer<u32>, written: Range<usize>) {
        let expected = (0..COUNT).map(|index| if written.contains(&index) { 9 } else { 2 });
        assert_eq!(self.read(buffer), Vec::from_iter(expected));
    }

    /// `add` finds in the buffer what the host does.
    #[track_caller]
    fn assert_keeps_contents(&self, buffer: &Buffer<u32>) {
        let before = self.read(buffer);
        self.add(buffer, COUNT, &[]);
        assert_eq!(self.read(buffer), Vec::from_iter(before.iter().map(|it| it.wrapping_add(2))));
    }

    fn gate(&self) -> Event {
        Event::new(create_user_event(self.host.context.get()).unwrap())
    }
}

fn write(
    queue: &CommandQueue,
    buffer: &mut Buffer<u32>,
    part: Range<usize>,
    after: &[&Event],
) -> Event {
    let after = Vec::from_iter(after.iter().map(|event| event.get()));
    // SAFETY: the data is static.
    let event = unsafe {
        queue.enqueue_write_buffer(buffer, CL_NON_BLOCKING, 4 * part.start, &SEVENS[part], &after)
    };
    queue.flush().and(event).unwrap()
}

#[test]
fn a_buffer_that_is_read_first_has_zeros() {
    let told = application(|| {
        let app = Application::new();
        for flags in [0, CL_MEM_ALLOC_HOST_PTR] {
            let buffer = app.new_buffer(flags);
            app.add(&buffer, COUNT, &[]);
            app.assert_had(&buffer, 0..0);
            app.add(&buffer, COUNT, &[]);
            assert_eq!(app.read(&buffer), [4; COUNT]);
        }
    });
    let [note] = headlines(&told)[..] else { panic!("{told}") };
    assert_has(
        note,
        "note[new-buffer]: Clinic filled a new buffer with zeros: `add` may read `out`",
    );
}

#[test]
fn every_kind_of_earlier_write_is_kept() {
    type Write = unsafe fn(&Application, &mut Buffer<u32>);
    // SAFETY: each stays within its buffer, and the host's data outlives the command.
    let writes: [(Write, _); 5] = unsafe {
        [
            (|app, buffer| drop(write(&app.queue, buffer, 3..HALF, &[])), 3..HALF),
            (
                |app, buffer| {
                    drop(app.queue.enqueue_fill_buffer(buffer, &[7], 40, 4, &[]).unwrap())
                },
                10..11,
            ),
            (
                |app, buffer| {
                    drop(
                        app.queue
                            .enqueue_copy_buffer(&app.buffer_of(7), buffer, 0, 8, 64, &[])
                            .unwrap(),
                    )
                },
                2..18,
            ),
            (
                |app, buffer| {
                    let [origin, zero, region] = [[0, 1, 0], [0; 3], [16, 3, 1]];
                    let (origin, zero, region) = (origin.as_ptr(), zero.as_ptr(), region.as_ptr());
                    let data = SEVENS.as_ptr().cast_mut().cast();
                    app.queue
                        .enqueue_write_buffer_rect(
                            buffer,
                            CL_BLOCKING,
                            origin,
                            zero,
                            region,
                            0,
                            0,
                            0,
                            0,
                            data,
                            &[],
                        )
                        .unwrap();
                },
                4..16,
            ),
            (
                |app, buffer| {
                    let mut part = buffer.create_sub_buffer(0, HALF, HALF).unwrap();
                    write(&app.queue, &mut part, 0..HALF, &[]).wait().unwrap();
                },
                HALF..COUNT,
            ),
        ]
    };
    let told = application(|| {
        let app = Application::new();
        for (write, written) in writes {
            let mut buffer = app.new_buffer(0);
            // SAFETY: as above.
            unsafe { write(&app, &mut buffer) };
            app.add(&buffer, COUNT, &[]);
            app.assert_had(&buffer, written);
        }
        let mut own = SEVENS.to_vec();
        // SAFETY: the data outlives the buffer.
        let buffer = unsafe {
            Buffer::create(&app.host.context, CL_MEM_USE_HOST_PTR, COUNT, own.as_mut_ptr().cast())
        }
        .unwrap();
        app.add(&buffer, COUNT, &[]);
        app.assert_had(&buffer, 0..COUNT);
    });
    assert_eq!(told, "");
}

/// Such a write may go past its part, so the rest keeps whatever it holds.
#[test]
fn nothing_is_filled_beside_a_write_through_a_pointer() {
    let told = application(|| {
        let app = Application::new();
        let (mapped, divided, mut mapping) = (app.new_buffer(0), app.new_buffer(0), null_mut());
        // SAFETY: both parts lie within their buffers, and the write within the mapping.
        unsafe {
            app.queue
                .enqueue_map_buffer(&mapped, CL_BLOCKING, CL_MAP_WRITE, 0, 80, &mut mapping, &[])
                .unwrap();
            mapping.cast::<u32>().copy_from(SEVENS.as_ptr(), 20);
            app.queue.enqueue_unmap_mem_object(mapped.get(), mapping, &[]).unwrap();
            let half = divided.create_sub_buffer(0, 0, HALF).unwrap();
            app.launch(&app.kernel("number", &half), HALF, None, &[]).unwrap().wait().unwrap();
        }
        app.assert_keeps_contents(&mapped);
        app.assert_keeps_contents(&divided);
    });
    assert_eq!(told, "");
}

/// A library in a wheel links a loader of its own, which no call for platforms ever starts.
#[test]
fn a_write_through_another_loader_is_kept() {
    type Write = unsafe extern "C" fn(
        cl_command_queue,
        cl_mem,
        u32,
        usize,
        usize,
        *const u32,
        u32,
        *const cl_event,
        *mut cl_event,
    ) -> i32;
    application(|| {
        let app = Application::new();
        for name in ["cuda", "pyopencl"] {
            let (queue, buffer) = (app.queue.get(), app.new_buffer(0));
            // SAFETY: the function has this type, and the data is as long as the buffer.
            let status = unsafe {
                let other = Box::leak(Box::new(libloading::Library::new(loader(name)).unwrap()));
                let write = other.get::<Write>(c"clEnqueueWriteBuffer").unwrap();
                let (size, data) = (size_of_val(&SEVENS), SEVENS.as_ptr());
                write(queue, buffer.get(), CL_BLOCKING, 0, size, data, 0, null(), null_mut())
            };
            assert_eq!(status, 0);
            app.add(&buffer, COUNT, &[]);
            app.assert_had(&buffer, 0..COUNT);
        }
    });
}

#[test]
fn a_write_through_an_image_is_kept() {
    let told = application(|| {
        let app = Application::new();
        let buffer = app.new_buffer(0);
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNSIGNED_INT8,
        };
        // SAFETY: the image has a pixel for each of the buffer's elements, and so has the data.
        unsafe {
            let shape = cl_image_desc {
                image_type: CL_MEM_OBJECT_IMAGE1D_BUFFER,
                image_width: COUNT,
                buffer: buffer.get(),
                ..std::mem::zeroed()
            };
            let mut image =
                Image::create(&app.host.context, 0, &format, &shape, null_mut()).unwrap();
            let ([origin, region], data) =
                (&[[0; 3], [COUNT, 1, 1]], SEVENS.as_ptr().cast_mut().cast());
            app.queue
                .enqueue_write_image(
                    &mut image,
                    CL_BLOCKING,
                    origin.as_ptr(),
                    region.as_ptr(),
                    0,
                    0,
                    data,
                    &[],
                )
                .unwrap();
        }
        // Rusticl's buffer does not show what its image was given.
        app.assert_keeps_contents(&buffer);
    });
    assert_eq!(told, "");
}

#[test]
fn writes_are_kept_in_whatever_order_they_are_enqueued() {
    let told = application(|| {
        let app = Application::new();
        for properties in [0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE] {
            let properties = properties & app.host.device.queue_on_host_properties().unwrap();
            let other = CommandQueue::create_default(&app.host.context, properties).unwrap();

            // The write is enqueued after the launch, and runs before it.
            let (mut buffer, gate) = (app.new_buffer(0), app.gate());
            app.add(&buffer, COUNT, &[&gate]);
            write(&other, &mut buffer, 5..HALF, &[]).wait().unwrap();
            set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
            app.assert_had(&buffer, 5..HALF);

            // The write is still held up when the launch is enqueued.
            let (mut buffer, gate) = (app.new_buffer(0), app.gate());
            let written = write(&other, &mut buffer, 5..HALF, &[&gate]);
            app.add(&buffer, COUNT, &[&written]);
            set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
            app.assert_had(&buffer, 5..HALF);
        }

        // A sub-buffer gets its zeros, and its neighbour keeps its values.
        let mut buffer = app.new_buffer(0);
        write(&app.queue, &mut buffer, 0..HALF, &[]).wait().unwrap();
        for start in [HALF, 0] {
            // SAFETY: the halves lie within the buffer.
            let half = unsafe { buffer.create_sub_buffer(0, start, HALF).unwrap() };
            app.add(&half, HALF, &[]).wait().unwrap();
        }
        app.assert_had(&buffer, 0..HALF);
    });
    assert_eq!(notes(&told, "new-buffer").len(), 1, "{told}");
}
