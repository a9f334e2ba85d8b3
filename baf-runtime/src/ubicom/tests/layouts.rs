//! Arrays that have another shape in the SRAM than on the host.

use fastrand::Rng;
use jubi_ir::Const;
use ubi_asm::Chip;

use super::{Chips, Client, Ubicom, read, ubicom};

const WALK: &str = "final int NPE = 30;
    byte level[NPE][24]; boolean on[NPE][24]; int sum[NPE]; in boolean odd[NPE];
    for (int s = 0; s < 24; s++) {
        int a = level[s];
        if (on[s]) {
            if ((sum + a & 3) == 0) { level[s] = (byte) (a * 2 + s); on[s] = odd; }
            sum += a;
        }
        if (sum == 7) break;
    }";

const FLAT: &str = "final int NPE = 30; shared boolean on[960]; shared short w[960]; int sum[NPE];
    for (int s = 0; s < 32; s++) if (on[pe * 32 + s]) sum += w[pe * 32 + s]--;";

fn client(ubicom: &mut Ubicom, source: &str) -> Client {
    let ((kernel, mut data), mut rng) = (read(source), Rng::with_seed(1));
    for (buffer, values) in kernel.buffers.values().zip(data.buffers.values_mut()) {
        values.fill_with(|| Const::from_element(buffer.element, rng.i8(..).into()).bits());
    }
    Client::new(ubicom, (kernel, data))
}

#[test]
fn packed_and_folded_arrays_keep_their_elements_on_any_number_of_chips() {
    for (source, count) in [(WALK, 1), (WALK, 4), (FLAT, 1), (FLAT, 4)] {
        let chip = Chip { pes: 7, ..Chip::default() };
        let ubicom = &mut ubicom(chip).on_chips(Chips { count, threads: 1 });
        let mut client = client(ubicom, source);
        for _ in 0..3 {
            client.launch(ubicom).unwrap();
            client.check_arrays(ubicom);
        }
        let (_, job, _) = ubicom.last.as_ref().unwrap();
        assert!(job.compiled.envelope.packing.values().any(Option::is_some), "{source}");
    }
}

#[test]
fn arrays_that_swap_roles_stop_being_packed_and_so_stay_on_the_chip() {
    let source = "final int NPE = 30; byte a[NPE][40], b[NPE][40];
        for (int s = 0; s < 40; s++) b[s] = (byte) (a[s] + s);";
    let ubicom = &mut ubicom(Chip::default());
    let mut client = client(ubicom, source);
    let traffic = [(); 6].map(|()| {
        client.swap(0, 1);
        client.traffic(ubicom)
    });
    assert_eq!(traffic[3..], [0; 3]);
    client.check_arrays(ubicom);
}
