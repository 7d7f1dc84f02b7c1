//! The runtime on a real driver.

use clinic_runtime::{Argument, Context, Error, Kernel, Queue};

fn queue() -> Queue {
    Context::open(std::env::var("CLINIC_TEST_DEVICE").ok().as_deref()).unwrap().queue().unwrap()
}

fn fields(queue: &Queue) -> Kernel {
    let program = queue.context().build("fields.cl", include_str!("fields.cl"), "").unwrap();
    assert!(matches!(program.kernel("field"), Err(Error::NoKernel(_))));
    program.kernel("fields").unwrap()
}

#[test]
fn a_kernel_written_for_amd_runs_with_every_kind_of_argument() {
    let queue = queue();
    let values = queue.upload(&[0x123u32, 0x456, 0x789, 0xabc]).unwrap();
    let arguments = [Argument::buffer(&values), Argument::value(&4u32), Argument::local::<u32>(2)];
    let event = queue.launch(&fields(&queue), &[4], &[2], &arguments).unwrap();
    assert!(!event.duration().unwrap().is_zero());
    assert_eq!(queue.download(&values).unwrap(), [5, 2, 0xb, 8]);
}

#[test]
fn parts_of_buffers_travel_through_staging() {
    let queue = queue();
    let buffer = queue.context().buffer::<u16>(5).unwrap();
    let mut staging = queue.context().staging::<u16>(3).unwrap();
    staging[1] = 9;
    queue.fill(&buffer, 7).unwrap();
    queue.write(&buffer, 1, &staging).unwrap();
    queue.read(&buffer, 2, &mut staging).unwrap();
    assert_eq!(*staging, [9, 0, 7]);
    queue.copy(&queue.upload(&[1, 2, 3]).unwrap(), 1..3, &buffer, 3).unwrap();
    assert_eq!(queue.download(&buffer).unwrap(), [7, 0, 9, 2, 3]);
    assert!(queue.write(&buffer, 3, &staging).is_err());
    assert!(queue.download(&queue.upload::<u8>(&[]).unwrap()).unwrap().is_empty());
}

#[test]
fn failures_name_their_cause() {
    let queue = queue();
    let (context, kernel) = (queue.context(), fields(&queue));
    let values = context.buffer::<u32>(4).unwrap();
    let launch = |local, width| {
        let arguments = [Argument::buffer(&values), width, Argument::local::<u32>(4)];
        queue.launch(&kernel, &[4], &[local], &arguments).err()
    };
    for (error, cause) in [
        (context.build("bad.cl", "kernel void k() { nothing; }", "").err(), "nothing"),
        (context.buffer::<u64>(usize::MAX).err(), "allows at most"),
        (queue.launch(&kernel, &[4], &[], &[]).err(), "takes 3 arguments, not 0"),
        (launch(2, Argument::value(&4u8)), "argument 1"),
        (launch(3, Argument::value(&4u32)), "groups of [3]"),
    ] {
        let message = error.expect(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
}
