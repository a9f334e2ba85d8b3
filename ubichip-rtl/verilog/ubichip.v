`include "ubichip_config.vh"
`include "ubichip_isa.vh"

// The UbiChip, without its SRAM.
//
// One instruction runs at a time. It ends in the first cycle in which no unit is busy with it.
// Everything is zero at power-on. `reset` ends a launch, and keeps all registers and memories.
module ubichip #(
    parameter PES = `CHIP_PES,
    parameter REGISTERS = `CHIP_REGISTERS,
    parameter SHADOW_REGISTERS = `CHIP_SHADOW_REGISTERS,
    parameter LOCAL_WORDS = `CHIP_LOCAL_WORDS,
    parameter MULTIPLIER = `CHIP_MULTIPLIER,
    parameter BARREL_SHIFTER = `CHIP_BARREL_SHIFTER,
    parameter SATURATING_ADD = `CHIP_SATURATING_ADD,
    parameter FREEZE_DEPTH = `CHIP_FREEZE_DEPTH,
    parameter CALL_DEPTH = `CHIP_CALL_DEPTH,
    parameter LISTENERS = `CHIP_LISTENERS,
    parameter SOURCES = `CHIP_SOURCES,
    parameter CODE_WORDS = `CHIP_CODE_WORDS,
    parameter SRAM_WORDS = `CHIP_SRAM_WORDS,
    // The SRAM's banks, a power of two, and the bits of each one's address.
    parameter LANES = `CHIP_LANES,
    parameter ROW_BITS = SRAM_WORDS > LANES ? $clog2(SRAM_WORDS) - $clog2(LANES) : 1
) (
    input  wire                      clock,
    input  wire                      reset,
    output wire                      running,

    input  wire                      host_write,
    input  wire [31:0]               host_address,
    input  wire [15:0]               host_write_data,
    output wire [15:0]               host_read_data,

    // Each bank is a synchronous SRAM, which gives a row's word in the cycle after its address.
    output wire [LANES*ROW_BITS-1:0] sram_rows,
    output wire [LANES-1:0]          sram_write,
    output wire [LANES*16-1:0]       sram_write_data,
    input  wire [LANES*16-1:0]       sram_read_data
);
    wire [63:0] instruction;
    wire [7:0]  op = instruction[`FIELD_OP +: 8];
    wire [5:0]  leading = instruction[`FIELD_LEADING +: 6];
    wire [2:0]  form = instruction[`FIELD_FORM +: 3];
    wire [5:0]  trailing = instruction[`FIELD_TRAILING +: 6];
    wire [31:0] constant = instruction[`FIELD_CONSTANT +: 32];

    wire scalar_busy, sram_busy, tree_busy, spikes_busy, faults;
    wire execute = running && !reset;
    wire retires = execute && !(scalar_busy || sram_busy || tree_busy || spikes_busy);

    wire [31:0]         position, s, operand, address, count_in_use, reduced;
    wire [PES-1:0]      active, takes_loaded, marks;
    wire [PES*16-1:0]   words;
    wire [LANES*16-1:0] loaded;
    wire                reduces, reads_marks;

    wire [PES-1:0] pes_raise, pes_outside_sram, pes_outside_local, pes_outside_marks;
    wire           outside_sram, outside_marks;
    wire           freeze_overflows, freeze_underflows, call_overflows, call_underflows;
    wire [3:0]     fault_kind;
    wire [15:0]    fault_pe;
    wire [31:0]    fault_place, fault_code;

    wire        start, resume, writes_sram, writes_code, writes_listener, writes_index;
    wire [31:0] code_length, offset;
    wire [63:0] gathered;

    ubichip_host_port #(.PES(PES)) host_port (
        .clock(clock), .running(execute),
        .host_write(host_write), .host_address(host_address),
        .host_write_data(host_write_data), .host_read_data(host_read_data),
        .start(start), .resume(resume), .code_length(code_length),
        .offset(offset), .gathered(gathered), .writes_sram(writes_sram), .writes_code(writes_code),
        .writes_listener(writes_listener), .writes_index(writes_index),
        .from_sram(loaded[15:0]), .from_pes(words), .from_sequencer(s),
        .fault_kind(fault_kind), .fault_pe(fault_pe), .fault_place(fault_place), .fault_code(fault_code)
    );

    ubichip_sequencer #(.CODE_WORDS(CODE_WORDS), .CALL_DEPTH(CALL_DEPTH)) sequencer (
        .clock(clock), .reset(reset), .start(start), .resume(resume), .code_length(code_length),
        .host_write(writes_code), .host_entry(offset >> 2), .host_data(gathered),
        .running(running), .position(position), .instruction(instruction),
        .retires(retires), .faults(faults), .s(s), .any_active(active != 0),
        .overflows(call_overflows), .underflows(call_underflows)
    );

    ubichip_scalar scalar (
        .clock(clock), .execute(execute), .completes(retires && !outside_sram), .busy(scalar_busy),
        .op(op), .leading(running ? leading[3:0] : offset[4:1]), .form(form),
        .trailing(trailing[3:0]), .constant(constant),
        .s(s), .operand(operand), .address(address),
        .count_in_use(count_in_use), .loaded(loaded[15:0]), .reduces(reduces), .reduced(reduced)
    );

    ubichip_array #(
        .PES(PES), .LANES(LANES), .REGISTERS(REGISTERS), .SHADOW_REGISTERS(SHADOW_REGISTERS),
        .LOCAL_WORDS(LOCAL_WORDS), .MULTIPLIER(MULTIPLIER), .BARREL_SHIFTER(BARREL_SHIFTER),
        .SATURATING_ADD(SATURATING_ADD), .FREEZE_DEPTH(FREEZE_DEPTH)
    ) array (
        .clock(clock), .start(start), .resume(resume),
        .host_pes(host_write_data), .host_register(offset[6:0]),
        .execute(execute), .op(op), .leading(leading), .form(form), .trailing(trailing),
        .operand(operand), .address(address),
        .takes_loaded(takes_loaded), .loaded(loaded), .reads_marks(reads_marks), .marks(marks),
        .count_in_use(count_in_use), .active(active), .words(words),
        .raise_fault(pes_raise), .outside_local(pes_outside_local),
        .freeze_overflows(freeze_overflows), .freeze_underflows(freeze_underflows)
    );

    ubichip_tree #(.PES(PES)) tree (
        .clock(clock), .execute(execute), .op(op), .active(active), .words(words),
        .reduces(reduces), .busy(tree_busy), .result(reduced)
    );

    ubichip_sram_port #(
        .PES(PES), .LANES(LANES), .SRAM_WORDS(SRAM_WORDS), .ROW_BITS(ROW_BITS)
    ) sram_port (
        .clock(clock), .execute(execute), .op(op), .address(address), .busy(sram_busy),
        .count_in_use(count_in_use), .active(active), .words(words),
        .takes_loaded(takes_loaded), .loaded(loaded), .pes_outside(pes_outside_sram),
        .sequencer_data(s), .sequencer_outside(outside_sram),
        .host_write(writes_sram), .host_address(offset), .host_data(host_write_data),
        .sram_rows(sram_rows), .sram_write(sram_write),
        .sram_write_data(sram_write_data), .sram_read_data(sram_read_data)
    );

    generate
        if (LISTENERS > 0) begin : spikes
            ubichip_spike_bus #(.PES(PES), .LISTENERS(LISTENERS), .SOURCES(SOURCES)) bus (
                .clock(clock), .execute(execute), .op(op), .operand(operand), .address(address),
                .active(active), .busy(spikes_busy), .reads_marks(reads_marks), .marks(marks),
                .pes_outside(pes_outside_marks), .sequencer_outside(outside_marks),
                .host_writes_index(writes_index), .host_writes_listener(writes_listener),
                .host_entry(offset >> 1), .host_data(gathered[63:32])
            );
        end else begin : no_spikes
            assign {spikes_busy, reads_marks, marks, pes_outside_marks, outside_marks} = 0;
            wire unused = &{writes_index, writes_listener};
        end
    endgenerate

    ubichip_faults #(.PES(PES)) fault_unit (
        .clock(clock), .launches(start || resume), .retires(retires),
        .position(position), .constant(constant),
        .pes_raise(pes_raise), .pes_outside_sram(pes_outside_sram),
        .pes_outside_local(pes_outside_local), .pes_outside_marks(pes_outside_marks),
        .outside_sram(outside_sram), .outside_marks(outside_marks),
        .freeze_overflows(freeze_overflows), .freeze_underflows(freeze_underflows),
        .call_overflows(call_overflows), .call_underflows(call_underflows),
        .faults(faults), .kind(fault_kind), .place(fault_place), .code(fault_code), .pe(fault_pe)
    );

    // The fields are wider than their largest values.
    wire unused = &instruction;
endmodule
