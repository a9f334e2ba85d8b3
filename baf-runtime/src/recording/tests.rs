use serde_json::json;

use super::encoding::{Numbers, Packed};
use super::*;

fn no_clock() -> Time {
    Time { clock: String::new(), value: 0.0 }
}

#[test]
fn a_long_series_keeps_its_ends_its_extremes_and_its_gaps() {
    let mut recording = Recording::default();
    let value = |call| match call {
        777 => -50.0,
        50_001 => f64::NAN,
        99_990 => 60.0,
        _ => f64::from(call % 7),
    };
    (0..100_000).for_each(|call| recording.series.add("a", no_clock(), value(call)));
    assert!(recording.series.tracks[0].data.points().len() <= 20_000);
    (0..300).for_each(|other| recording.series.add(&other.to_string(), no_clock(), 0.0));
    recording.finish();
    let points = recording.series.tracks[0].data.points();
    assert!(points.len() <= 60_000 / 256 && recording.series.is_incomplete);
    assert!(points.is_sorted_by(|a, b| a[1] < b[1]));
    for call in [0, 777, 50_001, 99_990, 99_999] {
        let point = points.iter().find(|point| point[1] == f64::from(call)).unwrap();
        assert_eq!(point[2].to_bits(), value(call).to_bits());
    }
}

#[test]
fn a_crowded_raster_keeps_whole_trains_and_counts_every_spike() {
    let (mut recording, everyone) = (Recording::default(), Vec::from_iter(0..256));
    for _ in 0..3000 {
        recording.rasters.add("a", Raster::new(256, 0.0, 1.0), &[256], &everyone);
    }
    let raster = json!(recording.rasters.tracks[0].data);
    let events = Numbers::<u32>::deserialize(&raster["events"]).unwrap().0;
    let trains = (0..3000).flat_map(|step| (0..256).step_by(4).flat_map(move |row| [step, row]));
    assert!(events.into_iter().eq(trains));
    let totals = Numbers::<f64>::deserialize(&raster["totals"]).unwrap().0;
    assert_eq!(totals, [512.0; 1500]);
}

#[test]
fn many_messages_are_kept_in_unbroken_runs() {
    let mut messages = Messages::default();
    for _ in 0..100_000 {
        if messages.count_call() {
            messages.add(b"{}");
        }
    }
    let kept = json!(messages)["sample"]["kept"].take();
    let numbers = kept.as_array().unwrap().iter().map(|it| it[0].as_u64().unwrap());
    assert!(numbers.eq((0..100_000).step_by(64 * 40).flat_map(|first| first..first + 40)));
}

#[test]
fn layers_show_the_same_moments_and_few_frames_are_asked_for() {
    let (mut recording, mut asked) = (Recording::default(), 0);
    for name in ["map: a", "map: b"].repeat(10_000) {
        if recording.films.room(name).is_some() {
            asked += 1;
            recording.films.add(name, no_clock(), Shape::Dots { stride: 1 }, &[], Vec::new());
        }
    }
    assert!(asked < 2100, "{asked}");
    for track in json!(recording)["films"]["tracks"].as_array().unwrap() {
        let frames = track["data"]["frames"]["kept"].as_array().unwrap();
        assert!(frames.iter().map(|it| it[0].as_u64().unwrap()).eq((0..10_000).step_by(64)));
    }
}

#[test]
fn packed_values_are_within_half_a_step() {
    for values in [[-3.0, 0.0, 60_000.0], [0.1, 0.25, 0.3], [f64::MIN, 0.0, f64::MAX], [2.5; 3]] {
        let Packed { least, step, codes } = Packed::of(&values);
        for (value, code) in values.into_iter().zip(codes.0) {
            let quarter = least.0 / 4.0 + f64::from(code) * (step.0 / 4.0);
            assert!((quarter - value / 4.0).abs() <= step.0 / 8.0, "{value:?} of {values:?}");
        }
    }
    assert_eq!(Packed::of(&[-3.0, 60_000.0]).codes.0, [0, 60_003]);
    let odd = Packed::of(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
    assert_eq!(odd.codes.0, [65_535, 65_534, 65_533]);
}

#[test]
fn clipped_text_fits_when_it_is_escaped() {
    let clipped = clip(&"<\u{1}\"é".repeat(100), 160);
    let stored = json!(clipped).to_string().replace('<', "\\u003c");
    assert_eq!(stored.len(), 160 + "\"…\"".len());
}
