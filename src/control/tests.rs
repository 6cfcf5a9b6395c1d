use super::*;

fn limits() -> Limits {
    Limits::new(0.0, 100.0)
}

fn pid() -> PidParams {
    PidParams { kp: 1.0, ki: 0.1, setpoint: 50.0, limits: limits(), ..PidParams::default() }
}

fn smith() -> SmithParams {
    let model = Model { gain: 1.0, time_constant: 10.0, dead_time: 10.0 };
    SmithParams { kp: 1.0, ki: 0.1, setpoint: 50.0, model, interval: 5.0, limits: limits(), ..SmithParams::default() }
}

fn auto() -> AutoParams {
    AutoParams { setpoint: 50.0, interval: 5.0, limits: limits(), bends: None }
}

fn band() -> BandParams {
    BandParams { act: 50.0, relax: 45.0, step_size: 1.0, limits: limits(), ..BandParams::default() }
}

fn with_memory() -> [Box<dyn Controller>; 4] {
    let setpoint_filter = FilterKind::MovingAverage(3);
    [
        Box::new(Pid::new(PidParams { kd: 1.0, setpoint_filter, ..pid() }).unwrap()),
        Box::new(Smith::new(SmithParams { setpoint_filter, ..smith() }).unwrap()),
        Box::new(Auto::new(auto()).unwrap()),
        Box::new(Band::new(band()).unwrap()),
    ]
}

fn run(controller: &mut dyn Controller) -> Vec<Terms> {
    (0..10).map(|n| controller.compute(Reading::new(5.0 * f64::from(n), f64::from(n))).unwrap()).collect()
}

#[test]
fn each_bad_parameter_has_its_own_error() {
    let refusal = |params| Pid::new(params).unwrap_err();
    assert_eq!(refusal(PidParams { limits: Limits::new(2.0, 1.0), ..pid() }), Error::InvalidLimits);
    assert_eq!(refusal(PidParams { limits: Limits { i_clamp: -1.0, ..limits() }, ..pid() }), Error::NegativeIClamp);
    assert_eq!(refusal(PidParams { ki: f64::NAN, ..pid() }), Error::InvalidGains);
    assert_eq!(refusal(PidParams { setpoint: f64::INFINITY, ..pid() }), Error::InvalidSetpoint);
    assert_eq!(refusal(PidParams { setpoint_filter: FilterKind::Exponential(0), ..pid() }), Error::InvalidFilter);
    assert_eq!(Smith::new(SmithParams { model: Model::default(), ..smith() }).unwrap_err(), Error::InvalidModel);
    assert_eq!(Auto::new(AutoParams { interval: 0.0, ..auto() }).unwrap_err(), Error::InvalidInterval);
    assert_eq!(Band::new(BandParams { relax: 60.0, ..band() }).unwrap_err(), Error::InvalidBand);
    assert_eq!(Step::new(f64::NAN).unwrap_err(), Error::InvalidOutput);
}

#[test]
fn a_refused_reading_or_setpoint_changes_nothing() {
    for (mut controller, mut twin) in with_memory().into_iter().zip(with_memory()) {
        assert_eq!(run(&mut *controller), run(&mut *twin));
        assert_eq!(controller.compute(Reading::new(50.0, f64::NAN)), Err(Error::InvalidMeasurement));
        assert_eq!(controller.compute(Reading::new(1.0, 20.0)), Err(Error::OutdatedMeasurement));
        assert_eq!(controller.set_setpoint(f64::NAN), Err(Error::InvalidSetpoint));
        assert_eq!(controller.compute(Reading::new(50.0, 20.0)), twin.compute(Reading::new(50.0, 20.0)));
    }
}

#[test]
fn a_controller_that_was_reset_behaves_as_a_new_one() {
    for mut controller in with_memory() {
        let first = run(&mut *controller);
        controller.reset();
        assert_eq!(run(&mut *controller), first);
    }
}

#[test]
fn a_new_setpoint_passes_through_the_filter() {
    let mut pid = Pid::new(PidParams { setpoint_filter: FilterKind::MovingAverage(2), ..pid() }).unwrap();
    run(&mut pid);
    pid.set_setpoint(70.0).unwrap();
    assert_eq!([50.0, 55.0].map(|at| pid.compute(Reading::new(at, 0.0)).unwrap().setpoint), [60.0, 70.0]);
}

#[test]
fn setting_parameters_clears_the_integral_and_bad_ones_are_not_kept() {
    let mut controller = Pid::new(pid()).unwrap();
    run(&mut controller);
    assert_eq!(controller.set_params(PidParams { kp: f64::NAN, ..pid() }), Err(Error::InvalidGains));
    assert_eq!(controller.params(), pid());
    controller.set_params(PidParams { kp: 2.0, ..pid() }).unwrap();
    assert_eq!(controller.compute(Reading::new(50.0, 50.0)).unwrap().i, 0.0);
}

#[test]
fn an_output_that_overflows_is_an_error() {
    let mut pid = Pid::new(PidParams { kp: 1e300, ..pid() }).unwrap();
    assert_eq!(pid.compute(Reading::new(0.0, -1e300)), Err(Error::InvalidOutput));
}

#[test]
fn a_measurement_filter_starts_filled_with_its_first_sample() {
    let mut filter = Filter::measurement(FilterKind::MovingAverage(4)).unwrap();
    assert_eq!([8.0, 0.0, 0.0].map(|sample| filter.apply(sample)), [8.0, 6.0, 4.0]);
    filter.seed(4.0);
    assert_eq!(filter.apply(0.0), 3.0);
    filter.reset();
    assert_eq!(filter.apply(1.0), 1.0);
}
