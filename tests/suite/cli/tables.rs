//! Tables of numbers, and text grids.

use serde_json::json;

use super::{Desk, drawn};

const LETTERS: [&str; 2] = ["###.#..#.", "#..#..###"];

#[tokio::test]
async fn patterns_as_courses_and_programs_write_them() {
    let desk = Desk::new().await;
    let savetxt = "# two letters\n1 1 1 0 1 0 0 1 0\n1 0 0 1 0 0 1 1 1\n";
    for contents in [
        "1,1,1,-1,1,-1,-1,1,-1\n1,-1,-1,1,-1,-1,1,1,1",
        "\u{feff}1;1;1;0;1;0;0;1;0;\r\n1;0;0;1;0;0;1;1;1;\r\n",
        "1\t1\t1\t0\t1\t0\t0\t1\t0\r1\t0\t0\t1\t0\t0\t1\t1\t1\r",
        &savetxt.replace('0', "0.000000000000000000e+00").replace('1', "1.000000000000000000e+00"),
        "a,b,c,d,e,f,g,h,i\nTrue,True,True,False,True,False,False,True,False\n1,0,0,1,0,0,1,1,1",
        ",0,1,2,3,4,5,6,7,8\n0,1,1,1,0,1,0,0,1,0\n1,1,0,0,1,0,0,1,1,1",
        "p9,p1,p2,p3,p4,p5,p6,p7,p8\n0,1,1,1,0,1,0,0,1\n1,1,0,0,1,0,0,1,1",
        "0,9;0,8;1;0,1;0,7;0;0;0,9;0,2\n0,3;0;0;0,3;0;0,1;0,3;0,3;0,3",
        " +1 +1 +1\n -1 +1 -1\n -1 +1 -1\n\n\n +1 -1 -1\n +1 -1 -1\n +1 +1 +1\n",
        "1,1,1\r\n0,1,0\r\n0,1,0\r\n,,\r\n1,0,0\r\n1,0,0\r\n1,1,1\r\n",
        "1 1 1\n0 1 0\n0 1 0\n1 0 0\n1 0 0\n1 1 1",
        "###\r\n.#.\r\n.#.\r\n\r\n#..\r\n#..\r\n###\r\n",
        "111\n010\n010\n\n100\n100\n111",
        "111010010\n100100111",
        "***\n *\n *\n\n*\n*\n***",
        "X X X\nO X O\nO X O\n\nX O O\nX O O\nX X X",
        "# letters\nooo\n-o-\n-o-\no--\no--\nooo",
    ] {
        desk.write("p.txt", contents);
        assert_eq!(drawn(&desk.taught("--x 3x3", "p.txt", "x")), LETTERS, "{contents:?}");
    }
    assert_eq!(drawn(&desk.taught("--x binary:9", "p.txt", "x")), LETTERS);
    assert_eq!(desk.taught("--x 3x3", "p.txt", "id"), json!(["p-1", "p-2"]));
}

#[tokio::test]
async fn labels_become_texts_or_payloads() {
    let desk = Desk::new().await;
    let (seven, three) = ("0,0,250,0,255,90,200,0,0", "0,0,0,255,230,255,0,0,0");
    for (contents, options) in [
        (format!("7,{seven}\n3,{three}"), ""),
        (format!("{seven},7\n{three},3"), ""),
        (format!("label,1x1,1x2,1x3,2x1,2x2,2x3,3x1,3x2,3x3\n7,{seven}\n3,{three}"), ""),
        (format!("{seven},7.000e+00\n{three},3.000e+00").replace(',', " "), ""),
        (format!("a,b,c,d,e,f,g,h,i,numeral\n{seven},7\n{three},3"), " --label numeral"),
    ] {
        desk.write("digits.csv", &contents);
        let file = format!("digits.csv{options}");
        assert_eq!(drawn(&desk.taught("--x 3x3", &file, "x")), ["..#.#.#..", "...###..."], "{contents}");
        assert_eq!(desk.taught("--x 3x3 --y text", &file, "y"), json!(["7", "3"]), "{contents}");
        assert_eq!(desk.taught("--x real:9:0..255", &file, "x")[0], json!([0, 0, 250, 0, 255, 90, 200, 0, 0]));
    }
    for contents in [
        "T,1,1,1,0,1,0,0,1,0\nL,1,0,0,1,0,0,1,1,1",
        "T\n1 1 1\n0 1 0\n0 1 0\n\nL\n1 0 0\n1 0 0\n1 1 1",
        "T\n###\n.#.\n.#.\n\n# L\n#..\n#..\n###",
    ] {
        desk.write("letters.txt", contents);
        assert_eq!(desk.taught("--x 3x3", "letters.txt", "payload"), json!([{"label": "T"}, {"label": "L"}]));
    }
    desk.write("named.csv", "id,a,b,c\nup,1,1,0\ndown,0,1,1");
    assert_eq!(desk.taught("--x 3", "named.csv", "id"), json!(["up", "down"]));
}

#[tokio::test]
async fn pairs_of_patterns() {
    let desk = Desk::new().await;
    desk.write("both.csv", "1,1,0,0,1,0\n0,1,0,1,0,1");
    desk.write("x.csv", "1,1,0,0\n0,1,0,1");
    desk.write("y.csv", "1,0\n0,1");
    for arguments in ["both.csv", "x.csv --targets y.csv"] {
        assert_eq!(drawn(&desk.taught("--x 4 --y 2", arguments, "x")), ["##..", ".#.#"]);
        assert_eq!(drawn(&desk.taught("--x 4 --y 2", arguments, "y")), ["#.", ".#"]);
    }
    desk.run("create m --x 4 --y 2").ok();
    desk.run("train m x.csv").fails(2, "--targets");
    desk.write("y.csv", "1,0\n0,1\n1,1");
    desk.run("train m x.csv --targets y.csv").fails(2, "3 targets for 2 pairs");
}

#[tokio::test]
async fn a_cue_may_leave_units_out() {
    let desk = Desk::new().await;
    desk.run("create m --x 3x3").ok();
    desk.write("p.txt", "111010010\n100100111");
    desk.run("train m p.txt").ok();
    for cue in ["1,0,0,1,0,0,1,,", "1 -1 -1\n1 -1 -1\n1 0 0", "1 0 0 1 0 0 1 nan ?", "#..\n#..\n#??"] {
        let found = &desk.pipe(cue, "recall m --threshold 0.99 --json").json()[0]["match"];
        assert_eq!((&found["id"], &found["similarity"]), (&json!("p-2"), &json!(1.0)), "{cue}");
    }
}

#[tokio::test]
async fn a_doubtful_table_names_the_cause_and_teaches_nothing() {
    let desk = Desk::new().await;
    desk.run("create m --x 3x3").ok();
    for (second_row, message) in [
        ("1,0,0,1,0,0,1,1", "p.csv:3: this row has 8 values, but line 1 has 9"),
        ("1,0,0,1,O,0,1,1,1", "p.csv:3: \"O\" in column 5 is not a number"),
        ("#DIV/0!,0,0,1,0,0,1,1,1", "p.csv:3: \"#DIV/0!\" in column 1"),
        ("1,0,0,1,0,0,1,1,inf", "p.csv:3: \"inf\" in column 9"),
        ("1,0,0,11,0,0,1,1,1", "p.csv:3: this pattern has a 11 among"),
        ("1,0,0,1,,0,1,1,1", "p.csv:3: /x: unit 4 is unknown"),
        ("1,-1,-1,1,-1,-1,1,1,1", "p.csv:1: this pattern has a 0, and the file has -1 too"),
    ] {
        desk.write("p.csv", format!("1,1,1,0,1,0,0,1,0\r\n\r\n{second_row}"));
        desk.run("train m p.csv --batch 1").fails(2, message);
    }
    let either_end = "1,1,1,1,0,1,0,0,1,0";
    for (contents, message) in [
        (either_end, "give --label first or --label last"),
        ("1 0\n1 0\n1 0\n0 1\n0 1\n0 1\n1 1\n1 1\n0 0", "transpose the table"),
        ("1 1 1\n0 1 0", "2 rows of 3 values, but the layer 3x3 takes rows of 9"),
        ("###\n.#.\n.#.\n\n#..\n#..", "standard input:5: this grid is 2x3, but the layer is 3x3"),
        ("###\n.#\n.#.", "standard input:2: this row has 2 cells"),
        ("###\n.%.\n.#.", "standard input:2: '%' is no pixel"),
    ] {
        desk.pipe(contents, "train m").fails(2, message);
    }
    desk.pipe("1,1,1,0,1,0,0,1,0", "train m --label first").fails(2, "8 values");
    assert_eq!(desk.run("show m --json").json()[0]["revision"], 0);

    desk.write("p.csv", either_end);
    assert_eq!(drawn(&desk.taught("--x 3x3", "p.csv --label first", "x")), [LETTERS[0]]);
    assert_eq!(drawn(&desk.taught("--x 3x3", "p.csv --label last", "x")), ["####.#..#"]);
    desk.run("create vectors --x embedding:4").ok();
    desk.pipe("0.1,0.2\n0.3,0.4", "train vectors").fails(2, "2 rows of 2 values");
    desk.run("create grey --x real:2x2").ok();
    for command in ["train", "recall"] {
        desk.pipe("0,255,30,0", &format!("{command} grey")).fails(2, "such as real:2x2:0..255");
    }
}
