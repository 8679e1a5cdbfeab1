// This runs before the page is drawn, so a chosen theme never flashes.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
