<?xml version="1.0"?>
<!-- SPDX-License-Identifier: BSD-3-Clause -->
<!-- Turns the catalogue of make-input into a web page, sorted by author. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="html"/>
  <xsl:key name="book" match="book" use="@id"/>

  <xsl:template match="/catalogue">
    <xsl:message>begin</xsl:message>
    <html><body>
      <xsl:apply-templates select="book">
        <xsl:sort select="author"/>
        <xsl:sort select="@price" data-type="number"/>
      </xsl:apply-templates>
    </body></html>
    <xsl:message>finished</xsl:message>
  </xsl:template>

  <xsl:template match="book">
    <h2 id="{@id}"><xsl:value-of select="concat(position(), '. ', author)"/></h2>
    <xsl:for-each select="key('book', cites/@book)">
      <a href="#{@id}"><xsl:value-of select="concat(author, ' costs ', @price * 1.25)"/></a>
    </xsl:for-each>
    <xsl:apply-templates select="p[contains(., ' ')]"/>
  </xsl:template>

  <xsl:template match="p">
    <p>
      <b><xsl:value-of select="translate(substring-before(., ' '), 'aeiou', 'AEIOU')"/></b>
      <xsl:value-of select="normalize-space(substring-after(., ' '))"/>
    </p>
  </xsl:template>
</xsl:stylesheet>
