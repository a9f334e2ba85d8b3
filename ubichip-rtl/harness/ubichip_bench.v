`include "ubichip_bench.vh"

// Loads a program through the host's port, runs it, and checks its results and its cycle count
// against the simulator's. Each line of the two files is an address and a word.
module ubichip_bench;
    reg         clock = 0;
    reg         host_write = 0;
    reg  [31:0] host_address = 0;
    reg  [15:0] host_write_data = 0;
    wire [15:0] host_read_data;
    wire        running;

    ubichip_system system (
        .clock(clock), .reset(1'b0), .running(running),
        .host_write(host_write), .host_address(host_address),
        .host_write_data(host_write_data), .host_read_data(host_read_data)
    );

    task tick;
        begin
            #1 clock = 1;
            #1 clock = 0;
        end
    endtask

    reg [47:0] image [0:`BENCH_WRITES-1];
    reg [47:0] expected [0:`BENCH_READS-1];
    reg [63:0] cycles = 0;
    integer    i, wrong = 0;

    initial begin
        $readmemh("image.hex", image);
        $readmemh("expected.hex", expected);
        if (^{image[`BENCH_WRITES-1], expected[`BENCH_READS-1]} === 1'bx)
            $fatal(1, "FAIL: run this in the folder that has image.hex and expected.hex");

        host_write = 1;
        for (i = 0; i < `BENCH_WRITES; i = i + 1) begin
            {host_address, host_write_data} = image[i];
            tick;
        end
        host_write = 0;

        while (running && cycles <= `BENCH_CYCLES) begin
            tick;
            cycles = cycles + 1;
        end
        if (running !== 1'b0) $fatal(1, "FAIL: the launch did not end in %0d cycles", `BENCH_CYCLES);

        for (i = 0; i < `BENCH_READS; i = i + 1) begin
            host_address = expected[i][47:16];
            tick;
            if (host_read_data !== expected[i][15:0]) begin
                if (wrong < 10)
                    $display("address %h has %h, not %h", host_address, host_read_data, expected[i][15:0]);
                wrong = wrong + 1;
            end
        end
        if (wrong > 0) $fatal(1, "FAIL: %0d of %0d words differ", wrong, `BENCH_READS);
        $display("PASS: %0d cycles, %0d words checked", cycles, `BENCH_READS);
        $finish;
    end
endmodule
