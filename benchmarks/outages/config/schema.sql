CREATE DATABASE courier;
USE courier;
CREATE USER rates@'127.0.0.1' IDENTIFIED BY 'parcel', shipments@'127.0.0.1' IDENTIFIED BY 'parcel', reports@'127.0.0.1';
GRANT SELECT, INSERT, UPDATE ON courier.* TO rates@'127.0.0.1', shipments@'127.0.0.1', reports@'127.0.0.1';

CREATE TABLE depots (id INT PRIMARY KEY, booked INT NOT NULL);
CREATE TABLE tariffs (zone INT PRIMARY KEY, price DOUBLE NOT NULL);
CREATE TABLE surcharges (name VARCHAR(20) PRIMARY KEY, percent INT NOT NULL);
CREATE TABLE shipments (
    id INT AUTO_INCREMENT PRIMARY KEY,
    customer INT NOT NULL,
    state VARCHAR(10) NOT NULL,
    weight INT NOT NULL DEFAULT 2,
    created TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE thousand AS WITH RECURSIVE up (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM up WHERE n < 999) SELECT n FROM up;
INSERT INTO depots VALUES (0, 0), (1, 0);
INSERT INTO surcharges VALUES ('fuel', 7);
INSERT INTO tariffs SELECT n, 4.5 + n / 4 FROM thousand WHERE n < 30;
-- Enough rows that a scan is felt.
INSERT INTO shipments (customer, state) SELECT a.n * 100 + b.n % 100, 'labelled' FROM thousand a, thousand b;
CREATE INDEX by_customer ON shipments (customer);
DROP TABLE thousand;
