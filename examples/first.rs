use handsel::{Host, json};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // This program is the buyer. The seller is left to its default agent.
    let protocol = handsel::load("order")?;
    let host = Host::builder(protocol).outside("buyer").cast("seller", "seller").build()?;

    let order = host.start().await?;
    let buyer = order.role("buyer")?;
    buyer.send("ask", json!({ "item": "lamp" })).await?;
    let quote = buyer.wait_for("quote").await?;
    println!("{}", buyer.advice().await?.claims[0]);

    let refusal = buyer.send("pay", json!({ "amount": 0 })).await.unwrap_err();
    println!("{refusal}");
    buyer.send("pay", json!({ "amount": quote["price"] })).await?;

    println!("shipped as {}", buyer.wait_for("ship").await?["tracking"]);
    assert!(order.ended().await?.complete);
    Ok(())
}
