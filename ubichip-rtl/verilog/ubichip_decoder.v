`include "ubichip_isa.vh"
`include "ubichip_controls.vh"

// Turns an instruction into the controls that all PEs share.
module ubichip_decoder (
    input  wire [7:0] op,
    input  wire [5:0] leading,
    input  wire [2:0] form,
    input  wire [5:0] trailing,

    output reg  [1:0] word_from,
    output wire [5:0] read_index,
    output reg  [3:0] result_from,
    output reg        writes_register,
    output wire       writes_shadow,
    output wire       writes_carry,
    output reg        writes_zero,
    // Modifiers of the result. `negative` subtracts, or makes the barrel shifter go right.
    output reg        negative,
    output reg        chained,
    output reg        is_signed,
    output reg  [3:0] condition,
    output reg        raises
);
    // No instruction reads two registers apart from r0. Not asking the opcode saves time.
    assign read_index = form == `FORM_REGISTER ? trailing : leading;

    always @* case (op)
        `OP_STORE, `OP_STOREL, `OP_STOREX, `OP_SETACTIVE, `OP_SHL, `OP_SHLC, `OP_SHR, `OP_SHRC, `OP_SAR:
            word_from = `WORD_REGISTER;
        default:
            word_from = form == `FORM_REGISTER ? `WORD_REGISTER
                      : form == `FORM_SHADOW   ? `WORD_SHADOW : `WORD_BROADCAST;
    endcase

    // A result goes to the leading register, which is r0 in an instruction that has none.
    task produce(input [3:0] result, input to_register, input to_flags);
        {result_from, writes_register, writes_zero} = {result, to_register, to_flags};
    endtask

    always @* case (op)
        `OP_MOVA, `OP_MOV, `OP_RESTORE, `OP_SWAP: produce(`RESULT_WORD, 1, 0);
        // It has no last operand, so its word is zero.
        `OP_MOVR:                                 produce(`RESULT_OR, 1, 0);
        `OP_INDEX:                                produce(`RESULT_NUMBER, 1, 0);
        `OP_GETC, `OP_GETNC, `OP_GETZ, `OP_GETNZ: produce(`RESULT_CONDITION, 1, 0);
        `OP_ADD, `OP_ADDC, `OP_SUB, `OP_SUBC:     produce(`RESULT_SUM, 1, 1);
        `OP_CMP, `OP_CMPC, `OP_CMPS, `OP_CMPSC:   produce(`RESULT_SUM, 0, 1);
        `OP_AND:                                  produce(`RESULT_AND, 1, 1);
        `OP_OR:                                   produce(`RESULT_OR, 1, 1);
        `OP_XOR:                                  produce(`RESULT_XOR, 1, 1);
        `OP_TEST:                                 produce(`RESULT_WORD, 0, 1);
        `OP_SHL, `OP_SHLC:                        produce(`RESULT_LEFT, 1, 1);
        `OP_SHR, `OP_SHRC, `OP_SAR:               produce(`RESULT_RIGHT, 1, 1);
        `OP_MUL:                                  produce(`RESULT_LOW, 1, 0);
        `OP_MULH, `OP_MULHS:                      produce(`RESULT_HIGH, 1, 0);
        `OP_MULR:                                 produce(`RESULT_ROUNDED, 1, 0);
        `OP_SHLN, `OP_SHRN, `OP_SARN:             produce(`RESULT_SHIFTED, 1, 0);
        `OP_ADDSAT, `OP_SUBSAT:                   produce(`RESULT_SATURATED, 1, 0);
        // These two write in other PEs than the active ones, and so by other controls.
        `OP_GETACTIVE:                            produce(`RESULT_CONDITION, 0, 0);
        `OP_LOAD:                                 produce(`RESULT_LOADED, 0, 0);
        default:                                  produce(`RESULT_WORD, 0, 0);
    endcase

    assign writes_shadow = op == `OP_SAVE || op == `OP_SWAP;
    assign writes_carry = writes_zero && op != `OP_AND && op != `OP_OR && op != `OP_XOR;

    always @* begin
        {negative, chained, is_signed} = 3'b000;
        case (op)
            `OP_ADDC, `OP_SHLC, `OP_SHRC:           chained = 1;
            `OP_SUB, `OP_CMP, `OP_SUBSAT, `OP_SHRN: negative = 1;
            `OP_SUBC, `OP_CMPC:                     {negative, chained} = 2'b11;
            `OP_CMPS, `OP_SARN:                     {negative, is_signed} = 2'b11;
            `OP_CMPSC:                              {negative, chained, is_signed} = 3'b111;
            `OP_SAR, `OP_MULHS, `OP_MULR:           is_signed = 1;
            default: ;
        endcase
    end

    always @* case (op)
        `OP_GETC,  `OP_FREEZEC,  `OP_LEAVEC,  `OP_FAULTC:  condition = `WHEN_C;
        `OP_GETNC, `OP_FREEZENC, `OP_LEAVENC, `OP_FAULTNC: condition = `WHEN_NC;
        `OP_GETZ,  `OP_FREEZEZ,  `OP_LEAVEZ,  `OP_FAULTZ:  condition = `WHEN_Z;
        `OP_GETNZ, `OP_FREEZENZ, `OP_LEAVENZ, `OP_FAULTNZ: condition = `WHEN_NZ;
        `OP_ENTER:                                         condition = `WHEN_NEVER;
        default:                                           condition = `WHEN_ALWAYS;
    endcase

    always @* case (op)
        `OP_FAULT, `OP_FAULTC, `OP_FAULTNC, `OP_FAULTZ, `OP_FAULTNZ: raises = 1;
        default:                                                     raises = 0;
    endcase
endmodule
