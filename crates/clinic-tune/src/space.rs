//! The candidates: every combination of the axes' values that the constraints allow.

use std::collections::HashMap;
use std::ops::ControlFlow;

use clinic_launch::Expression;
use fastrand::Rng;

/// A larger space is sampled.
const MOST_LISTED: usize = 100_000;
/// How many values may be tried in order to list a space, and to draw one point of it.
const STEPS_TO_LIST: usize = 2_000_000;
const STEPS_TO_DRAW: usize = 500;
/// How many draws must fail before a space is thought empty.
const DRAWS: usize = 2_000;

/// Something to choose, and its values. Integers are in rising order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    pub name: String,
    pub values: Vec<String>,
    pub(crate) integers: Option<Vec<i128>>,
}

/// For each axis, the index of a value.
pub type Point = Vec<usize>;

pub struct Space {
    axes: Vec<Axis>,
    /// For each axis, the constraints that can be evaluated once it and the earlier axes have
    /// values.
    constraints: Vec<Vec<Constraint>>,
    constants: HashMap<String, i128>,
    points: Option<Vec<Point>>,
}

pub(crate) struct Constraint {
    pub(crate) text: String,
    pub(crate) expression: Expression,
}

impl Axis {
    /// Repeated values count once.
    pub fn new(name: impl Into<String>, written: impl IntoIterator<Item = String>) -> Self {
        let mut seen = std::collections::HashSet::new();
        let mut values: Vec<_> =
            written.into_iter().filter(|value| seen.insert(value.clone())).collect();
        let integers = |values: &[String]| -> Option<Vec<i128>> {
            values.iter().map(|value| value.parse().ok()).collect()
        };
        if integers(&values).is_some() {
            values.sort_by_key(|value| value.parse::<i128>().ok());
        }
        Self { name: name.into(), integers: integers(&values), values }
    }
}

impl Space {
    /// A space of just these points.
    pub fn listed(axes: Vec<Axis>, mut points: Vec<Point>) -> Self {
        points.sort();
        Self { axes, constraints: Vec::new(), constants: HashMap::new(), points: Some(points) }
    }

    /// Each name in `constraints` must be an axis of integers, or one of `constants`. It is an
    /// error if no point is left.
    pub(crate) fn constrained(
        axes: Vec<Axis>,
        constraints: Vec<Constraint>,
        constants: HashMap<String, i128>,
    ) -> Result<Self, String> {
        let mut by_axis = Vec::from_iter(axes.iter().map(|_| Vec::new()));
        for constraint in constraints {
            let names = constraint.expression.names();
            let last = axes.iter().rposition(|axis| names.iter().any(|name| *name == axis.name));
            by_axis[last.unwrap_or(0)].push(constraint);
        }
        let mut space = Self { axes, constraints: by_axis, constants, points: None };

        let (mut points, mut walk) = (Vec::new(), Walk::new(&space, STEPS_TO_LIST, None));
        let listing = walk.visit(&mut |point| {
            points.push(point.to_vec());
            if points.len() > MOST_LISTED {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        let is_listed = listing.is_continue();
        if points.is_empty() && (is_listed || space.draws(&mut Rng::with_seed(0)).next().is_none())
        {
            let verb = if is_listed { "meets" } else { "was found that meets" };
            let broken_constraint = walk.furthest.map_or("", |(_, constraint)| &constraint.text);
            return Err(format!(
                "no candidate {verb} the constraints; the last to fail is `{broken_constraint}`"
            ));
        }
        space.points = is_listed.then_some(points);
        Ok(space)
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// All candidates, unless they are too many to list.
    pub fn points(&self) -> Option<&[Point]> {
        self.points.as_deref()
    }

    /// Each axis's name and its value at `point`.
    pub fn values<'a>(&'a self, point: &'a [usize]) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.axes.iter().zip(point).map(|(axis, &index)| (&*axis.name, &*axis.values[index]))
    }

    /// The candidate that has these values.
    pub fn find(&self, value_of: impl Fn(&str) -> Option<String>) -> Option<Point> {
        let index = |axis: &Axis| {
            let wanted = value_of(&axis.name)?;
            axis.values.iter().position(|value| *value == wanted)
        };
        self.axes.iter().map(index).collect::<Option<Point>>().filter(|point| self.contains(point))
    }

    pub(crate) fn contains(&self, point: &Point) -> bool {
        match &self.points {
            Some(points) => points.binary_search(point).is_ok(),
            None => {
                (1..=point.len()).all(|known| self.broken_constraint(&point[..known]).is_none())
            }
        }
    }

    /// A finite number of random candidates, which may repeat.
    pub(crate) fn draws<'a>(&'a self, random: &'a mut Rng) -> impl Iterator<Item = Point> + 'a {
        (0..DRAWS).filter_map(move |_| {
            if let Some(points) = &self.points {
                return random.choice(points).cloned();
            }
            let mut drawn = None;
            _ = Walk::new(self, STEPS_TO_DRAW, Some(random)).visit(&mut |point| {
                drawn = Some(point.to_vec());
                ControlFlow::Break(())
            });
            drawn
        })
    }

    /// A constraint that the last value of this partial point breaks. Division by 0 counts as
    /// broken.
    fn broken_constraint(&self, start: &[usize]) -> Option<&Constraint> {
        let mut lookup = |name: &str| match self.axes.iter().position(|axis| axis.name == name) {
            Some(axis) => Some(self.axes[axis].integers.as_ref()?[start[axis]]),
            None => self.constants.get(name).copied(),
        };
        self.constraints[start.len() - 1]
            .iter()
            .find(|constraint| constraint.expression.evaluate(&mut lookup).unwrap_or(0) == 0)
    }
}

/// A backtracking search, which gives each axis a value in turn.
struct Walk<'a> {
    space: &'a Space,
    steps_left: usize,
    /// Picks the value that each axis starts from.
    random: Option<&'a mut Rng>,
    start: Point,
    /// The length of the longest partial point that failed, and the constraint that it broke.
    furthest: Option<(usize, &'a Constraint)>,
}

impl<'a> Walk<'a> {
    fn new(space: &'a Space, steps_left: usize, random: Option<&'a mut Rng>) -> Self {
        Self { space, steps_left, random, start: Vec::new(), furthest: None }
    }

    fn visit(&mut self, found: &mut dyn FnMut(&[usize]) -> ControlFlow<()>) -> ControlFlow<()> {
        let Some(axis) = self.space.axes.get(self.start.len()) else { return found(&self.start) };
        let count = axis.values.len();
        let first = self.random.as_mut().map_or(0, |random| random.usize(..count));
        for index in (first..count).chain(0..first) {
            let Some(steps_left) = self.steps_left.checked_sub(1) else {
                return ControlFlow::Break(());
            };
            self.steps_left = steps_left;
            self.start.push(index);
            let length = self.start.len();
            match self.space.broken_constraint(&self.start) {
                None => self.visit(found)?,
                Some(_) if self.furthest.is_some_and(|(furthest, _)| furthest >= length) => {}
                Some(constraint) => self.furthest = Some((length, constraint)),
            }
            self.start.pop();
        }
        ControlFlow::Continue(())
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Axes A, B, C and so on, each from 0 to under `values`.
    pub(crate) fn grid(axes: u8, values: usize, constraints: &[&str]) -> Result<Space, String> {
        let axis = |letter: u8| Axis::new(char::from(letter), (0..values).map(|n| n.to_string()));
        let constraint = |text: &&str| Constraint {
            text: text.to_string(),
            expression: Expression::parse(text).unwrap(),
        };
        let constants = HashMap::from([("TEN".to_owned(), 10)]);
        let axes = (b'A'..b'A' + axes).map(axis).collect();
        Space::constrained(axes, constraints.iter().map(constraint).collect(), constants)
    }

    #[test]
    fn a_space_holds_what_its_constraints_allow() {
        let space = grid(3, 12, &["C < B", "A * B <= TEN", "TEN % A == 0"]).unwrap();
        let all = (0..12 * 12 * 12).map(|n| vec![n / 144, n / 12 % 12, n % 12]);
        let allowed =
            all.filter(|p| p[0] > 0 && 10 % p[0] == 0 && p[0] * p[1] <= 10 && p[2] < p[1]);
        assert_eq!(space.points().unwrap(), Vec::from_iter(allowed));
    }

    #[test]
    fn an_empty_space_names_the_obstacle() {
        let error = grid(2, 4, &["A > 1", "A + B > TEN"]).err().unwrap();
        assert_eq!(error, "no candidate meets the constraints; the last to fail is `A + B > TEN`");
        let error = grid(20, 100, &["T < 0"]).err().unwrap();
        assert!(error.starts_with("no candidate was found"), "{error}");
    }

    #[test]
    fn an_enormous_space_is_sampled() {
        let space = grid(20, 100, &["A + B == 150", "T == A"]).unwrap();
        assert!(space.points().is_none());
        let drawn = Vec::from_iter(space.draws(&mut Rng::with_seed(1)).take(50));
        assert_eq!(drawn.len(), 50);
        assert!(drawn.iter().all(|point| point[0] + point[1] == 150 && point[19] == point[0]));
    }
}
