use hpc_timer::timed;

#[timed]
const fn constant() {}

#[timed]
async fn later() {}

#[async_trait::async_trait]
trait Service {
    async fn serve(&self);
}

#[async_trait::async_trait]
impl Service for u8 {
    #[timed]
    async fn serve(&self) {}
}

#[timed]
struct Data;

fn main() {
    let _still_there = (constant(), later(), Data);
}
