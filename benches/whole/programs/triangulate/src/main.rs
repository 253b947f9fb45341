//! Tiny accessors: builds a Delaunay triangulation with `spade`, and queries it.

use input::Random;
use spade::{DelaunayTriangulation, FloatTriangulation, Point2, Triangulation};

type Mesh = DelaunayTriangulation<Point2<f64>>;

fn points(count: usize, random: &mut Random) -> Vec<Point2<f64>> {
    (0..count).map(|_| Point2::new(random.fraction(), random.fraction())).collect()
}

fn build(random: &mut Random, count: usize) -> Mesh {
    let mut mesh: Mesh = Mesh::bulk_load(points(count, random)).expect("the points are finite");
    for point in points(count / 10, random) {
        mesh.insert(point).expect("the point is finite");
    }
    mesh
}

fn measure(mesh: &Mesh) -> f64 {
    let area: f64 = mesh.inner_faces().map(|face| face.area()).sum();
    area + mesh.undirected_edges().map(|edge| edge.length_2()).sum::<f64>()
}

fn interpolate(mesh: &Mesh, places: Vec<Point2<f64>>) -> f64 {
    let interpolation = mesh.barycentric();
    places.into_iter().filter_map(|at| interpolation.interpolate(|it| it.data().x, at)).sum()
}

fn main() {
    let mut random: Random = Random::default();
    let mut checksum: f64 = 0.0;
    for _ in 0..input::size().div_ceil(10) {
        let mesh: Mesh = build(&mut random, 5000);
        checksum += measure(&mesh) + interpolate(&mesh, points(500, &mut random));
    }
    println!("{checksum:e}");
}
